//! Where a channel's input, output and close stand, and what its callbacks have asked for.

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct Flags: u32 {
        /// The handler has yet to get `active`.
        const INACTIVE = 1;

        /// The held input may contain a whole frame.
        const UNDECODED = 1 << 1;
        /// No input will follow what is held.
        const INPUT_ENDED = 1 << 2;
        /// The handler has been told so.
        const INPUT_CLOSED = 1 << 3;
        /// The peer's FIN has arrived, perhaps behind unread input.
        const HUNG_UP = 1 << 4;
        /// The handler owes replies to messages that it has already been given.
        const REPLIES_LATER = 1 << 5;
        /// A layer knows that the input stops short of what the peer meant to send.
        const INPUT_TRUNCATED = 1 << 6;
        /// A layer wants no more input for now.
        const LAYER_HOLDS_INPUT = 1 << 7;

        /// Output passed the high water mark and has yet to reach the low one.
        const UNWRITABLE = 1 << 8;
        /// The same, counting replies only.
        const BACKPRESSURED = 1 << 9;
        /// A write failed. Later ones are dropped until the handler knows, so there is no silent gap.
        const WRITE_FAILED = 1 << 10;
        /// Nothing more will be written.
        const OUTPUT_ENDED = 1 << 11;

        const WANTS_SHUTDOWN = 1 << 12;
        const WANTS_CLOSE_WHEN_DONE = 1 << 13;
        const WANTS_CLOSE = 1 << 14;
        /// The close has taken effect: the only callback left is `closed`.
        const SEALED = 1 << 15;
        const ABORTED = 1 << 16;

        const TELL_WRITABLE = 1 << 17;
        const TELL_DRAINING = 1 << 18;
        const IDLE_CHANGED = 1 << 19;
        /// The handler is in `closed`, where nothing that it writes or defers counts.
        const RETIRING = 1 << 20;

        /// The codec's last `poll` said `Waiting`, or `Expecting`.
        const CODEC_WAITS = 1 << 21;
        const CODEC_EXPECTS = 1 << 22;
        const READING_FILE = 1 << 23;
        /// Some of what was written will never be sent.
        const OUTPUT_LOST = 1 << 24;
        /// What was on its way when the shutdown of the output was asked for has been written.
        const SHUTDOWN_PREPARED = 1 << 25;
        /// The close ends with a reset instead of a FIN.
        const WANTS_RESET = 1 << 26;
        /// It has layers. The flag spares a look into the extras at every step of a write.
        const LAYERED = 1 << 27;

        /// The socket cannot send the next part of a file without waiting for the disk.
        const FILE_IS_COLD = 1 << 28;
        /// The codec has used some input.
        const HEARD = 1 << 29;
        /// The frame timeout is running. Progress clears this, which starts it afresh.
        const FRAME_TIMED = 1 << 30;
        /// No byte has arrived since the last `Idle::Read`.
        const STILL_SILENT = 1 << 31;
    }
}
