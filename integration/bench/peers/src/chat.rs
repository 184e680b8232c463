//! The part of the chat protocol that the benchmark uses.

/// The room in which every member starts.
pub const LOBBY: &[u8] = b"lobby";

/// A line from a member.
#[derive(Debug, Clone, Copy)]
pub enum Request<'a> {
    /// Take this name.
    Nick(&'a [u8]),
    /// Move to this room.
    Join(&'a [u8]),
    /// Say this to the room's other members.
    Say(&'a [u8]),
}

impl<'a> Request<'a> {
    /// Reads a line that has lost its ending.
    pub fn parse(line: &'a [u8]) -> Self {
        if let Some(nick) = line.strip_prefix(b"/nick ") {
            Self::Nick(nick)
        } else if let Some(room) = line.strip_prefix(b"/join ") {
            Self::Join(room)
        } else {
            Self::Say(line)
        }
    }

    /// The pieces of the line that this request from `sender` causes, without an ending.
    pub fn response(self, sender: &'a [u8]) -> [&'a [u8]; 3] {
        match self {
            Self::Nick(nick) => [b"* ", b"you are now ", nick],
            Self::Join(room) => [b"* ", b"you are in ", room],
            Self::Say(text) => [sender, b": ", text],
        }
    }
}
