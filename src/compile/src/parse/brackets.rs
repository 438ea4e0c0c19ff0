//! The parser takes over a kilobyte of stack for each open bracket, so it must not see too many.

use ruff_python_ast::token::TokenKind::{Lbrace, Lpar, Lsqb, Rbrace, Rpar, Rsqb};
use ruff_text_size::TextRange;

use crate::{CompileError, MAX_NESTING};

const CHUNK_BYTES: usize = 1024;

fn step(byte: &u8) -> i16 {
    i16::from(matches!(byte, b'(' | b'[' | b'{')) - i16::from(matches!(byte, b')' | b']' | b'}'))
}

fn first_deeper_than(limit: usize, mut steps: impl Iterator<Item = i16>) -> Option<usize> {
    let mut depth = 0_usize;
    steps.position(|step| {
        depth = depth.saturating_add_signed(step.into());
        depth > limit
    })
}

pub(crate) fn check(text: &str) -> Result<(), CompileError> {
    // Counting bracket characters is quick. Only if they nest deeply is the lexer needed, to leave out those
    // in strings and comments.
    let chunks = text.as_bytes().chunks(CHUNK_BYTES).map(|chunk| chunk.iter().map(step).sum());
    if first_deeper_than(MAX_NESTING - CHUNK_BYTES, chunks).is_none() {
        return Ok(());
    }
    let tokens = super::token_kinds(text).map(|token| match token {
        Lpar | Lsqb | Lbrace => 1,
        Rpar | Rsqb | Rbrace => -1,
        _ => 0,
    });
    if first_deeper_than(MAX_NESTING, tokens).is_none() {
        return Ok(());
    }
    let offset = first_deeper_than(MAX_NESTING, text.as_bytes().iter().map(step)).unwrap_or(0) as u32;
    Err(CompileError::new(format!("brackets are nested more than {MAX_NESTING} deep"), TextRange::empty(offset.into())))
}
