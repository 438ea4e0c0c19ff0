//! Turns plain typed Rust functions into built-in functions, methods and slots.
#![forbid(unsafe_code)]

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::{Attribute, Error, Expr, FnArg, Ident, ImplItem, ImplItemFn, ItemImpl, Lit, Meta, Pat, Result, Type};

/// `#[natives(NAME)] impl<'h> T { ... }` defines `const NAME: &[Def]`, with an entry for each
/// function of the block, for a `TypeSpec` or a module.
///
/// A function takes `vm: &Vm<'h>` or, if it may run Python code, `vm: &mut Vm<'h>`. It returns
/// anything that is `IntoObj`. The latter kind is guarded against endless recursion. Its other
/// parameters are Python's, a method's receiver first:
///
/// | Parameter | Meaning |
/// | --- | --- |
/// | `x: T`, where `T: FromArg` | required: `&Obj<'h>`, `&Obj<'h, List<'h>>`, `i64`, `f64`, `bool`, ... |
/// | `&self`, `x: &Str<'h>` | the same for a layout, as a borrow; needs `vm: &Vm<'h>` |
/// | `x: Option<T>` | optional |
/// | `#[default = "-1"] x: Option<T>` | the same, and its signature says which value leaving it out amounts to |
/// | `x: Nullable<T>` | optional, and `None` counts as absent |
/// | `x: &[Obj<'h>]` | `*args` |
/// | `x: Args<'_, 'h>` | `*args, **kwargs` |
/// | `#[kw] x`, `#[kw_only] x` | from here on, may or must be given by keyword; the default is positional only |
///
/// | On a function | Meaning |
/// | --- | --- |
/// | `#[slot]` | fills the slot of this special method; `__next__` returns `Res<Option<Handle>>` |
/// | `#[slot(Concat)]` | fills the slot named |
/// | `#[getter]`, `#[setter]` | an attribute; the setter is `set_x`, and gets `None` to delete |
/// | `#[classmethod]`, `#[staticmethod]` | as in Python |
/// | `#[name = "type"]` | the Python name, if it is not the Rust one |
///
/// The doc comment is the docstring.
#[proc_macro_attribute]
pub fn natives(name: proc_macro::TokenStream, block: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let (name, block) = (syn::parse_macro_input!(name as Ident), syn::parse_macro_input!(block as ItemImpl));
    expand(&name, block).unwrap_or_else(Error::into_compile_error).into()
}

fn expand(name: &Ident, mut block: ItemImpl) -> Result<TokenStream> {
    let Type::Path(path) = &*block.self_ty else {
        return Err(Error::new_spanned(&block.self_ty, "expected a type name"));
    };
    let owner = path.path.segments.last().map(|segment| segment.ident.clone());
    let functions =
        block.items.iter_mut().filter_map(|item| if let ImplItem::Fn(function) = item { Some(function) } else { None });
    let defs = functions.map(|function| Native::parse(function)?.def(&quote!(#owner))).collect::<Result<Vec<_>>>()?;
    let count = defs.len();
    Ok(quote! {
        #[allow(clippy::too_many_arguments, clippy::wrong_self_convention, clippy::extra_unused_lifetimes)]
        #block
        pub const #name: &[::tenure_runtime::object::Def] = {
            // A `Def` is told from others by its address. Behind a reference, it could be copied for each use.
            static DEFS: [::tenure_runtime::object::Def; #count] = [#(#defs),*];
            &DEFS
        };
    })
}

#[derive(PartialEq)]
enum Shape {
    Required,
    Optional,
    Nullable,
    Rest,
    Raw,
}

struct Parameter {
    name: String,
    shape: Shape,
    /// It is a `&Layout`, to be borrowed from its root at the last moment.
    is_borrowed: bool,
    /// As Python writes it.
    default: Option<String>,
}

struct Native {
    ident: Ident,
    name: String,
    doc: String,
    role: Option<Attribute>,
    has_self: bool,
    /// It takes `&mut Vm`, and so can come to call itself.
    may_recurse: bool,
    parameters: Vec<Parameter>,
    first_keyword: usize,
    first_keyword_only: usize,
}

fn take(attributes: &mut Vec<Attribute>, names: &[&str]) -> Option<Attribute> {
    let index = attributes.iter().position(|attribute| names.iter().any(|name| attribute.path().is_ident(name)))?;
    Some(attributes.remove(index))
}

fn text(attribute: &Attribute) -> Option<String> {
    match &attribute.meta.require_name_value().ok()?.value {
        Expr::Lit(syn::ExprLit { lit: Lit::Str(text), .. }) => Some(text.value()),
        _ => None,
    }
}

fn head(ty: &Type) -> String {
    match ty {
        Type::Path(path) => path.path.segments.last().map(|segment| segment.ident.to_string()).unwrap_or_default(),
        _ => String::new(),
    }
}

impl Native {
    fn parse(function: &mut ImplItemFn) -> Result<Self> {
        let ident = function.sig.ident.clone();
        let name = take(&mut function.attrs, &["name"]).as_ref().and_then(text);
        let lines: Vec<_> =
            function.attrs.iter().filter(|attribute| attribute.path().is_ident("doc")).filter_map(text).collect();
        let mut native = Self {
            name: name.unwrap_or_else(|| ident.to_string().trim_start_matches("r#").into()),
            ident,
            doc: lines.iter().map(|line| line.trim()).collect::<Vec<_>>().join("\n"),
            role: take(&mut function.attrs, &["slot", "getter", "setter", "classmethod", "staticmethod"]),
            has_self: function.sig.receiver().is_some(),
            may_recurse: matches!(
                function.sig.inputs.first(),
                Some(FnArg::Typed(vm)) if matches!(&*vm.ty, Type::Reference(vm) if vm.mutability.is_some())
            ),
            parameters: Vec::new(),
            first_keyword: usize::MAX,
            first_keyword_only: usize::MAX,
        };
        let vm = usize::from(native.has_self);
        for (_, input) in function.sig.inputs.iter_mut().enumerate().filter(|(index, _)| *index != vm) {
            native.add(input)?;
        }
        Ok(native)
    }

    fn add(&mut self, input: &mut FnArg) -> Result<()> {
        let FnArg::Typed(input) = input else {
            self.parameters.push(Parameter {
                name: "self".into(),
                shape: Shape::Required,
                is_borrowed: true,
                default: None,
            });
            return Ok(());
        };
        let Pat::Ident(pattern) = &*input.pat else { return Err(Error::new_spanned(&input.pat, "expected a name")) };
        let index = self.parameters.iter().filter(|parameter| parameter.shape != Shape::Rest).count();
        if let Some(marker) = take(&mut input.attrs, &["kw", "kw_only"]) {
            self.first_keyword = self.first_keyword.min(index);
            if marker.path().is_ident("kw_only") {
                self.first_keyword_only = self.first_keyword_only.min(index);
            }
        }
        let (shape, is_borrowed) = match &*input.ty {
            Type::Reference(reference) if matches!(*reference.elem, Type::Slice(_)) => (Shape::Rest, false),
            Type::Reference(reference) => (Shape::Required, head(&reference.elem) != "Obj"),
            ty if head(ty) == "Option" => (Shape::Optional, false),
            ty if head(ty) == "Nullable" => (Shape::Nullable, false),
            ty if head(ty) == "Args" => (Shape::Raw, false),
            _ => (Shape::Required, false),
        };
        let name = pattern.ident.to_string().trim_start_matches("r#").trim_matches('_').into();
        let default = take(&mut input.attrs, &["default"]).as_ref().and_then(text);
        self.parameters.push(Parameter { name, shape, is_borrowed, default });
        Ok(())
    }

    fn def(mut self, owner: &TokenStream) -> Result<TokenStream> {
        let role = self.role.as_ref().and_then(|role| role.path().get_ident()).map(Ident::to_string);
        let body = match role.as_deref() {
            None => self.parsed(owner, &quote!(Function)),
            Some("classmethod") => self.parsed(owner, &quote!(ClassMethod)),
            Some("staticmethod") => self.parsed(owner, &quote!(StaticMethod)),
            Some("getter") => self.direct(owner, &quote!(Getter)),
            Some("setter") => {
                self.name = self.name.strip_prefix("set_").unwrap_or(&self.name).into();
                self.direct(owner, &quote!(Setter))
            }
            Some(_) => return self.slot(owner),
        };
        let (name, doc, parameters) = (&self.name, &self.doc, self.describe());
        Ok(
            quote!(::tenure_runtime::object::Def { name: #name, doc: #doc, parameters: #parameters, slot: None, body: #body }),
        )
    }

    fn slot(&self, owner: &TokenStream) -> Result<TokenStream> {
        let slot = match &self.role {
            Some(role @ Attribute { meta: Meta::List(_), .. }) => {
                role.parse_args::<Ident>().map(|slot| quote!(::tenure_runtime::object::TypeSlot::#slot))?
            }
            _ => {
                let name = &self.name;
                quote!(::tenure_runtime::object::TypeSlot::named(#name))
            }
        };
        let body = match (self.name.as_str(), self.parameters.len()) {
            ("__call__" | "__init__" | "__new__", _) => self.parsed(owner, &quote!(Function)),
            ("__next__", _) => self.direct(owner, &quote!(Next)),
            (_, count @ 1..=3) => {
                let arity = format_ident!("{}", ["Unary", "Binary", "Ternary"][count - 1]);
                self.direct(owner, &quote!(#arity))
            }
            _ => return Err(Error::new(Span::call_site(), "a slot takes one to three operands")),
        };
        let is_open = matches!(self.name.as_str(), "__call__" | "__init__" | "__new__");
        let (doc, parameters) = (&self.doc, if is_open { "*args, **kwargs".into() } else { self.describe() });
        Ok(
            quote!(::tenure_runtime::object::Def { name: #slot.name(), doc: #doc, parameters: #parameters, slot: Some(#slot), body: #body }),
        )
    }

    /// The parameters as Python writes them.
    fn describe(&self) -> String {
        let named = self.parameters.iter().filter(|parameter| !matches!(parameter.shape, Shape::Rest | Shape::Raw));
        let mut words: Vec<_> = named
            .map(|Parameter { name, shape, default, .. }| {
                let name = match name.as_str() {
                    "this" => "self",
                    "class" => "cls",
                    name => name,
                };
                match shape {
                    Shape::Optional => format!("{name}={}", default.as_deref().unwrap_or("<unrepresentable>")),
                    Shape::Nullable => format!("{name}={}", default.as_deref().unwrap_or("None")),
                    _ => name.into(),
                }
            })
            .collect();
        let has = |shape| self.parameters.iter().any(|parameter| parameter.shape == shape);
        let (first_keyword, positional) =
            (self.first_keyword.min(words.len()), self.first_keyword_only.min(words.len()));
        if has(Shape::Rest) || has(Shape::Raw) {
            words.insert(positional, "*args".into());
        } else if positional < words.len() {
            words.insert(positional, "*".into());
        }
        if first_keyword > 0 {
            words.insert(first_keyword, "/".into());
        }
        words.extend(has(Shape::Raw).then(|| "**kwargs".into()));
        words.join(", ")
    }

    fn variables(&self) -> Vec<Ident> {
        (0..self.parameters.len()).map(|index| format_ident!("a{index}")).collect()
    }

    /// Converts each variable, which holds an argument as it was passed, and makes the call.
    fn convert_and_call(&self, owner: &TokenStream) -> TokenStream {
        let (function, ident, variables) = (&self.name, &self.ident, self.variables());
        let conversions = self.parameters.iter().zip(&variables).map(|(parameter, variable)| {
            let name = &parameter.name;
            let site = quote!(&::tenure_runtime::object::Site { function: #function, parameter: #name });
            match parameter.shape {
                Shape::Required if parameter.is_borrowed => {
                    quote!(let #variable = ::tenure_runtime::object::layout_arg(vm, #variable, #site)?;)
                }
                Shape::Required => {
                    quote!(let #variable = ::tenure_runtime::object::FromArg::from_arg(vm, #variable, #site)?;)
                }
                Shape::Optional => {
                    quote!(let #variable = ::tenure_runtime::object::optional_arg(vm, #variable, #site)?;)
                }
                Shape::Nullable => {
                    quote!(let #variable = ::tenure_runtime::object::nullable_arg(vm, #variable, #site)?;)
                }
                Shape::Rest | Shape::Raw => quote!(),
            }
        });
        let borrow = |(parameter, variable): (&Parameter, _)| {
            if parameter.is_borrowed { quote!(::tenure_gc::Obj::get(#variable, vm)) } else { quote!(#variable) }
        };
        let mut arguments: Vec<_> = self.parameters.iter().zip(&variables).map(borrow).collect();
        arguments.insert(usize::from(self.has_self), quote!(vm));
        let guard = self.may_recurse.then(|| quote!(vm.check_stack("")?;));
        quote!(#guard #(#conversions)* let result = #owner::#ident(#(#arguments),*);)
    }

    /// A `Body` of this `variant`. Its function has a name, unlike a closure: so a profile shows it, and
    /// it is laid out beside the rest of its module, which a program that does not use that never maps.
    fn shim(
        &self,
        variant: &TokenStream,
        parameters: &TokenStream,
        result: &TokenStream,
        body: &TokenStream,
    ) -> TokenStream {
        let name = format_ident!("shim_{}", self.ident.to_string().trim_start_matches("r#").trim_matches('_'));
        quote!(::tenure_runtime::object::Body::#variant({
            fn #name<'h>(vm: &mut ::tenure_runtime::vm::Vm<'h>, #parameters) -> ::tenure_runtime::object::Res<'h, #result> { #body }
            #name
        }))
    }

    /// A shim that gets its operands one by one.
    fn direct(&self, owner: &TokenStream, variant: &TokenStream) -> TokenStream {
        let (variables, call) = (self.variables(), self.convert_and_call(owner));
        let is_setter = self.role.as_ref().is_some_and(|role| role.path().is_ident("setter"));
        let optional = self
            .parameters
            .iter()
            .zip(&variables)
            .filter(|(parameter, _)| parameter.shape != Shape::Required && !is_setter);
        let optional = optional.map(|(_, variable)| quote!(let #variable = Some(#variable);));
        let (operand, handle) = (quote!(&::tenure_gc::Obj<'h>), quote!(::tenure_gc::Handle<'h>));
        let types = (0..).map(|index| if is_setter && index == 1 { quote!(Option<#operand>) } else { operand.clone() });
        let parameters = variables.iter().zip(types).map(|(variable, ty)| quote!(#variable: #ty,)).collect();
        let (result, ending) = match self.name.as_str() {
            "__next__" => (quote!(Option<#handle>), quote!(result)),
            _ => (handle, quote!(::tenure_runtime::object::IntoObj::into_obj(result, vm))),
        };
        self.shim(variant, &parameters, &result, &quote!(#(#optional)* #call #ending))
    }

    /// A shim that gets an argument list.
    fn parsed(&self, owner: &TokenStream, variant: &TokenStream) -> TokenStream {
        let (function, variables, call) = (&self.name, self.variables(), self.convert_and_call(owner));
        let is_named = |parameter: &&Parameter| !matches!(parameter.shape, Shape::Rest | Shape::Raw);
        let names: Vec<_> = self.parameters.iter().filter(is_named).map(|parameter| &parameter.name).collect();
        let required = self.parameters.iter().filter(is_named).map(|parameter| parameter.shape == Shape::Required);
        let required = required.enumerate().fold(0_u32, |mask, (index, required)| mask | u32::from(required) << index);
        let has = |shape| self.parameters.iter().any(|parameter| parameter.shape == shape);
        let (has_rest, has_raw, count) = (has(Shape::Rest), has(Shape::Raw), names.len());
        let (first_keyword, positional) = (self.first_keyword.min(count), self.first_keyword_only.min(count));
        let mut index = 0_usize..;
        let bindings =
            self.parameters.iter().zip(&variables).map(|(parameter, variable)| match (&parameter.shape, &mut index) {
                (Shape::Rest, _) => quote!(let #variable = args.positional().get(#positional..).unwrap_or_default();),
                (Shape::Raw, _) => quote!(let #variable = args.skip(#positional);),
                (shape, index) => {
                    let index = index.next();
                    let unwrap = (*shape == Shape::Required).then(|| quote!(.expect("binding checks for it")));
                    quote!(let #variable = bound[#index] #unwrap;)
                }
            });
        let parameters = quote!(values: &[::tenure_gc::Obj<'h>], names: Option<&::tenure_gc::Obj<'h, ::tenure_runtime::object::Tuple<'h>>>);
        let body = quote!(
            let args = ::tenure_runtime::object::Args::new(vm, values, names);
            const SIGNATURE: &::tenure_runtime::object::Signature = &::tenure_runtime::object::Signature {
                function: #function,
                names: &[#(#names),*],
                required: #required,
                first_keyword: #first_keyword,
                positional: #positional,
                more_positional: #has_rest || #has_raw,
                more_keywords: #has_raw,
            };
            #[allow(unused_variables)]
            let bound = args.bind::<#count>(vm, SIGNATURE)?;
            #(#bindings)*
            #call
            ::tenure_runtime::object::IntoObj::into_obj(result, vm)
        );
        self.shim(variant, &parameters, &quote!(::tenure_gc::Handle<'h>), &body)
    }
}
