//! Escaping names and tags, so that input cannot send control sequences to a terminal.

use std::io::Write;

/// Appends `text` with white space as spaces, and other control characters as `\x1b` and so on.
pub fn push_visible(out: &mut Vec<u8>, text: &[u8]) {
    let escape = |out: &mut Vec<u8>, code: u32| drop(write!(out, "\\x{code:02x}"));
    for chunk in text.utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                '\t'..='\r' => out.push(b' '),
                _ if character.is_control() => escape(out, character.into()),
                _ => out.extend(character.encode_utf8(&mut [0; 4]).bytes()),
            }
        }
        // In an encoding such as Latin-1, the bytes from 0x80 to 0x9f are controls too.
        for &byte in chunk.invalid() {
            if byte < 0xa0 { escape(out, byte.into()) } else { out.push(byte) }
        }
    }
}

pub fn visible(text: &str) -> String {
    let mut out = Vec::new();
    push_visible(&mut out, text.as_bytes());
    String::from_utf8_lossy(&out).into_owned()
}

/// [`push_visible`] for each line, keeping the line ends.
pub fn visible_lines(text: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(text.len() + 1);
    for line in text.split(|&byte| byte == b'\n') {
        push_visible(&mut out, line);
        out.push(b'\n');
    }
    out.pop();
    out
}
