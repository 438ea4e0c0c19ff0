//! `_tenure_xml`: the tokens of an XML document, which `pyexpat.py` turns into events.

use xmlparser::{ElementEnd, EntityDefinition, ExternalId, StrSpan, Token, Tokenizer};

use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;

pub static MODULE: NativeModule = NativeModule::new("_tenure_xml", initialize);

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    module.get(vm).add_functions(vm, FUNCTIONS)
}

/// The system and the public identifier.
fn identifiers(id: Option<ExternalId<'_>>) -> [Option<StrSpan<'_>>; 2] {
    match id {
        Some(ExternalId::System(system)) => [Some(system), None],
        Some(ExternalId::Public(public, system)) => [Some(system), Some(public)],
        None => [None; 2],
    }
}

/// The kind of `token`, and its parts.
fn describe(token: Token<'_>) -> (&'static str, Vec<Option<&str>>) {
    let (kind, parts) = match token {
        Token::Declaration { version, encoding, standalone, .. } => {
            ("declaration", vec![Some(version), encoding, standalone.map(|yes| if yes { "1" } else { "0" }.into())])
        }
        Token::ProcessingInstruction { target, content, .. } => ("instruction", vec![Some(target), content]),
        Token::Comment { text, .. } => ("comment", vec![Some(text)]),
        Token::DtdStart { name, external_id, .. } => {
            ("doctype", [&[Some(name)], &identifiers(external_id)[..]].concat())
        }
        Token::EmptyDtd { name, external_id, .. } => {
            ("empty_doctype", [&[Some(name)], &identifiers(external_id)[..]].concat())
        }
        Token::EntityDeclaration { name, definition: EntityDefinition::EntityValue(value), .. } => {
            ("entity", vec![Some(name), Some(value), None, None])
        }
        Token::EntityDeclaration { name, definition: EntityDefinition::ExternalId(id), .. } => {
            ("entity", [&[Some(name), None], &identifiers(Some(id))[..]].concat())
        }
        Token::DtdEnd { .. } => ("end_doctype", vec![]),
        Token::ElementStart { prefix, local, .. } => ("tag", vec![Some(prefix), Some(local)]),
        Token::Attribute { prefix, local, value, .. } => ("attribute", vec![Some(prefix), Some(local), Some(value)]),
        Token::ElementEnd { end: ElementEnd::Open, .. } => ("open", vec![]),
        Token::ElementEnd { end: ElementEnd::Empty, .. } => ("empty", vec![]),
        Token::ElementEnd { end: ElementEnd::Close(prefix, local), .. } => ("close", vec![Some(prefix), Some(local)]),
        Token::Text { text } => ("text", vec![Some(text)]),
        Token::Cdata { text, .. } => ("cdata", vec![Some(text)]),
    };
    (kind, parts.into_iter().map(|part| part.map(|part| part.as_str())).collect())
}

struct Functions;

#[natives(FUNCTIONS)]
impl<'h> Functions {
    /// The kind, line, column and parts of each token of a document or a fragment. If that is not
    /// well formed, the last is of the kind "fault".
    fn tokens(vm: &mut Vm<'h>, text: String, is_fragment: bool) -> Res<'h, Handle<'h, List<'h>>> {
        let tokenizer =
            if is_fragment { Tokenizer::from_fragment(&text, 0..text.len()) } else { Tokenizer::from(&*text) };
        let (tokens, mut counted, mut line, mut column) = (vm.alloc::<List>(0)?, 0, 1_u32, 0_u32);
        for token in tokenizer {
            let (kind, parts) = match token {
                Ok(token) => {
                    for c in text[std::mem::replace(&mut counted, token.span().start())..counted].chars() {
                        (line, column) = if c == '\n' { (line + 1, 0) } else { (line, column + 1) };
                    }
                    describe(token)
                }
                Err(fault) => {
                    (line, column) = (fault.pos().row, fault.pos().col - 1);
                    ("fault", Vec::new())
                }
            };
            let token = (vm.name(kind), line, column, parts).into_obj(vm)?;
            vm.list_append(&tokens, &token)?;
            vm.poll()?;
        }
        Ok(tokens)
    }
}
