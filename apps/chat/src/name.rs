//! The names of members and rooms.

use std::fmt;
use std::sync::Arc;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;
use unicode_security::general_security_profile::IdentifierType;
use unicode_security::{GeneralSecurityProfile, skeleton};

const MAX_CHARS: usize = 32;

/// A name in any script that cannot pass for the start of a server's line, or hide part of itself.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Name(Arc<str>);

impl Name {
    pub(crate) const RULE: &str = "a name has 1 to 32 letters, digits, '-', '_' or '.'";

    pub(crate) fn new(text: &str) -> Option<Self> {
        let name: String = text.nfkc().take(MAX_CHARS + 1).collect();
        let allowed = |c: char| {
            let visible = c.identifier_type() != Some(IdentifierType::Default_Ignorable);
            visible && (c.is_alphanumeric() || is_combining_mark(c) || "-_.".contains(c))
        };
        let valid = (1..=MAX_CHARS).contains(&name.chars().count())
            && name.chars().all(allowed)
            && !name.starts_with(is_combining_mark)
            && !skeleton(&name).any(|c| c == '*');
        valid.then(|| Self(name.into()))
    }

    pub(crate) fn guest(number: u64) -> Self {
        Self(format!("guest{number}").into())
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    /// Rooms with the same key are one room.
    pub(crate) fn room_key(&self) -> String {
        self.0.to_lowercase()
    }

    /// Nicks that share a key differ only in case or by look-alike letters, by Unicode's TS 39. It takes
    /// two, since `I` is the capital of `i` and looks like `l`.
    pub(crate) fn nick_keys(&self) -> [String; 2] {
        [skeleton(&self.0.to_lowercase()).collect(), skeleton(&self.0).collect::<String>().to_lowercase()]
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
