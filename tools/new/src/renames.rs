//! The template's names, and what each becomes.

use std::collections::BTreeSet;

use crate::Files;

pub(crate) struct Renames {
    pub(crate) package: String,
    pub(crate) library: Option<String>,
    /// Old and new.
    words: Vec<(String, String)>,
}

impl Renames {
    /// With `name` for `chat-server`, `chat-client` becomes `name-client`, and the library `chat` becomes `name`.
    pub(crate) fn new(package: &str, library: Option<&str>, files: &Files, name: &str) -> Self {
        let mut binaries = BTreeSet::from([package]);
        binaries.extend(files.keys().filter_map(|path| path.strip_prefix("src/bin/")?.split(['/', '.']).next()));
        let rename = |binary: &str| match binary.contains(package) {
            true => binary.replacen(package, name, 1),
            false => binary.replacen(stem(package), stem(name), 1),
        };
        let mut words: Vec<_> = binaries.into_iter().map(|binary| (binary.to_owned(), rename(binary))).collect();

        let library = library.map(|old| {
            let mut new = name.replace('-', "_");
            if new != old && is_taken(&new, files) {
                new += "_lib";
            }
            // The bare word is also English.
            words.push((format!("{old}::"), format!("{new}::")));
            new
        });
        Self { package: name.to_owned(), library, words }
    }

    pub(crate) fn apply_to_all(&self, files: Files) -> Files {
        let content =
            |bytes| String::from_utf8(bytes).map_or_else(|raw| raw.into_bytes(), |text| self.apply(&text).into());
        files.into_iter().map(|(path, bytes)| (self.apply(&path), content(bytes))).collect()
    }

    /// Replaces whole words, in one pass, since a new name may contain an old one.
    pub(crate) fn apply(&self, text: &str) -> String {
        let (mut renamed, mut at) = (String::new(), 0);
        while let Some(next) = text[at..].chars().next() {
            let (old_len, new) = match self.words.iter().find(|(old, _)| is_word_at(text, at, old)) {
                Some((old, new)) => (old.len(), &**new),
                None => (next.len_utf8(), &text[at..at + next.len_utf8()]),
            };
            renamed += new;
            at += old_len;
        }
        renamed
    }
}

fn stem(name: &str) -> &str {
    name.strip_suffix("-server").unwrap_or(name)
}

/// Whether a path that starts with `word` already means something in the source.
fn is_taken(word: &str, files: &Files) -> bool {
    let path = format!("{word}::");
    let mut texts = files.values().filter_map(|bytes| str::from_utf8(bytes).ok());
    ["alloc", "core", "proc_macro", "std"].contains(&word)
        || texts.any(|text| text.match_indices(&path).any(|(at, _)| is_word_at(text, at, &path)))
}

fn is_word_at(text: &str, at: usize, word: &str) -> bool {
    let in_word = |c: char| c.is_alphanumeric() || c == '_' || c == '-';
    let ends = |after: &str| !word.ends_with(in_word) || !after.starts_with(in_word);
    text[at..].strip_prefix(word).is_some_and(ends) && !text[..at].ends_with(in_word)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn renames(name: &str) -> Renames {
        let paths = ["src/bin/chat-server.rs", "src/bin/chat-client/main.rs", "src/bin/udp-chat-server.rs"];
        Renames::new("chat-server", Some("chat"), &paths.map(|path| (path.into(), "cli::main()".into())).into(), name)
    }

    #[test]
    fn each_name_is_replaced_once_even_if_the_new_one_contains_it() {
        assert_eq!(
            renames("my-chat-server").apply("`chat-server`, bin/chat-client/, udp-chat-server.rs, é chat::{A}"),
            "`my-chat-server`, bin/my-chat-client/, udp-my-chat-server.rs, é my_chat_server::{A}"
        );
    }

    #[test]
    fn prose_and_longer_words_are_left_alone() {
        let text = "a chat server, chat.js, eddyline-chat:1, chat-servers, group_chat::x";
        assert_eq!(renames("den").apply(text), text);
    }

    #[test]
    fn the_library_avoids_a_name_that_the_source_uses() {
        for (name, library) in [("cli", "cli_lib"), ("core", "core_lib"), ("li", "li"), ("chat", "chat")] {
            assert_eq!(renames(name).library.unwrap(), library);
        }
    }
}
