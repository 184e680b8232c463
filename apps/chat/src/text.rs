//! Keeping one member's text from acting on another's terminal.

use std::borrow::Cow;

/// `text` with a tab as a space, and U+FFFD for anything else that could move the cursor, start a line or
/// reverse the direction of what follows.
pub fn printable(text: &str) -> Cow<'_, str> {
    let acts = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let plain_ascii = text.bytes().fold(true, |plain, byte| plain & matches!(byte, b' '..=b'~'));
    if plain_ascii || !text.contains(acts) {
        return text.into();
    }
    text.replace('\t', " ").replace(acts, "\u{fffd}").into()
}
