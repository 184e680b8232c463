//! `LengthPrefixed` in every layout, and `FixedLength`.

#![no_main]

use eddyline::Pipeline;
use eddyline::codec::{ByteOrder, FixedLength, LengthPrefixed};
use fuzz::{Case, Delivery, Event, Outcome, Recorder, Watched};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut case = Case::new(input);
    if case.pick(&[0, 1, 2, 3]) == 3 {
        return fixed_length(usize::from(case.byte()) + 1, &case);
    }
    let (limit, small) = (case.pick(&[16 << 20, usize::MAX]), case.byte().cast_signed().into());
    let layout = Layout {
        limit: case.limit(limit),
        offset: case.pick(&[0, 1, 2, 9, 200, u16::MAX]),
        width: Some(case.byte() % 9).filter(|&width| width > 0),
        order: case.pick(&[ByteOrder::BigEndian, ByteOrder::LittleEndian]),
        adjustment: case.pick(&[0, small, small / 16, i32::MIN, i32::MAX]),
    };
    let outcome = case.either_way(|delivery| layout.run(delivery, &case.wire));
    assert_eq!(outcome.events, layout.decode(&case.wire));

    let messages: Vec<_> = outcome.messages().cloned().map(Event::Message).collect();
    assert_eq!(layout.decode(&outcome.output), messages, "what is written reads back");
});

fn fixed_length(len: usize, case: &Case) {
    let outcome = case.either_way(|delivery| {
        let start = Pipeline::codec(Watched::new(|| FixedLength::new(len), len - 1));
        Recorder::echo().record(|echo| delivery.run(start.handler(echo), &case.wire))
    });
    let event = |frame: &[u8]| if frame.len() == len { Event::Message(frame.to_vec()) } else { Event::Truncated };
    assert_eq!(outcome.events, case.wire.chunks(len).map(event).collect::<Vec<_>>());
    assert_eq!(outcome.output, case.wire[..case.wire.len() / len * len]);
}

struct Layout {
    limit: usize,
    offset: u16,
    /// `None` for a varint.
    width: Option<u8>,
    order: ByteOrder,
    adjustment: i32,
}

impl Layout {
    fn run(&self, delivery: Delivery, wire: &[u8]) -> Outcome<Vec<u8>> {
        let codec = LengthPrefixed::new().max_length(self.limit).offset(self.offset).byte_order(self.order);
        let codec = codec.adjustment(self.adjustment);
        let codec = if let Some(width) = self.width { codec.width(width) } else { codec.varint() };
        let most_held = self.limit.max(self.offset.into()).saturating_add(9);
        let start = Pipeline::codec(Watched::new(|| codec.clone(), most_held));
        Recorder::echo().record(|echo| delivery.run(start.handler(echo), wire))
    }

    fn decode(&self, mut bytes: &[u8]) -> Vec<Event<Vec<u8>>> {
        let mut events = Vec::new();
        while !bytes.is_empty() && matches!(events.last(), None | Some(Event::Message(_))) {
            events.push(self.message(&mut bytes).map_or_else(|fault| fault, Event::Message));
        }
        events
    }

    fn message(&self, bytes: &mut &[u8]) -> Result<Vec<u8>, Event<Vec<u8>>> {
        let mut take = |len: usize| bytes.split_off(..len).ok_or(Event::Truncated);
        let (before, mut value) = (take(self.offset.into())?, 0);
        if let Some(width) = self.width {
            let mut field = take(width.into())?.to_vec();
            if self.order == ByteOrder::LittleEndian {
                field.reverse();
            }
            value = field.into_iter().fold(0, |value, byte| value * 256 + i128::from(byte));
        } else {
            for index in 0.. {
                let byte = if index < 10 { take(1)?[0] } else { return Err(Event::Malformed) };
                value += i128::from(byte % 128) * 128_i128.pow(index);
                if byte < 128 {
                    break;
                }
            }
        }
        match value + i128::from(self.adjustment) {
            ..0 => Err(Event::Malformed),
            after if after + i128::from(self.offset) > self.limit as i128 => Err(Event::TooLong),
            after => Ok([before, take(after as usize)?].concat()),
        }
    }
}
