use super::*;

#[test]
fn any_mix_of_appends_sends_and_rollbacks_matches_a_plain_vector() {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut output, mut model, mut buffers) = (Output::default(), Vec::new(), Buffers::default());
    let mut read = vec![0; 3 * IN_PLACE_FROM];
    random.fill(&mut read);
    for _ in 0..3000 {
        let (before, in_place) = (output.len(), output.refer_to(&read));
        for _ in 0..random.usize(..3) {
            let most = if random.bool() { 20 } else { 5 * UNCOPIED_FROM };
            let bytes = vec![random.u8(..); random.usize(..most)];
            model.extend_from_slice(&bytes);
            match random.u8(..3) {
                0 => output.put(&bytes),
                1 => output.put(Bytes::from(bytes)),
                _ => output.put(bytes),
            }
            if random.u8(..4) == 0 {
                let part = &read[random.usize(..IN_PLACE_FROM)..][..random.usize(..2 * IN_PLACE_FROM)];
                model.extend_from_slice(part);
                output.put(part);
            }
        }
        drop(in_place);
        match random.u8(..5) {
            0 => (output.truncate(before), model.truncate(before)).0,
            1 => output.put_marker(Box::new(|_| ())),
            2 => output.return_buffer(&mut buffers),
            _ => output.advance(model.drain(..random.usize(..=model.len())).len(), drop),
        }
        assert!(output.pieces_with(&read).collect::<Vec<_>>().concat() == model);
        output.copy_in(&read);
        assert_eq!(output.len(), model.len());
        assert!(output.pieces().collect::<Vec<_>>().concat() == model);
    }
}

#[test]
fn large_shared_bytes_are_queued_uncopied() {
    let (mut output, bytes) = (Output::default(), Bytes::from(vec![7; UNCOPIED_FROM]));
    output.put(bytes.clone());
    assert_eq!(output.pieces().next().unwrap().as_ptr(), bytes.as_ptr());
}

#[test]
fn only_the_permitted_output_refers_to_a_read_and_only_to_large_parts_of_it() {
    let (memory, mut output, mut other) = (vec![7; 3 * IN_PLACE_FROM], Output::default(), Output::default());
    let [before, read, behind] = memory.as_chunks::<IN_PLACE_FROM>().0 else { panic!() };
    let in_place = output.refer_to(read);
    [before, &read[1..], behind].into_iter().for_each(|bytes| output.put(bytes));
    other.put(read);
    assert!(!output.refers_to_read() && !other.refers_to_read());

    drop(other.refer_to(behind));
    output.put(read);
    assert_eq!(output.pieces_with(read).last().unwrap().as_ptr(), read.as_ptr());

    drop(in_place);
    output.copy_in(read);
    output.put(read);
    assert!(!output.refers_to_read());
}

#[test]
fn a_channel_refers_to_a_large_read_that_it_echoes() {
    use crate::{Binary, Context, Handler, Pipeline, codec::Raw, testing::EmbeddedChannel};

    struct Echo(bool);

    impl Handler for Echo {
        type Protocol = Binary;

        fn read(&mut self, ctx: &mut Context<Self>, bytes: &[u8]) -> Result {
            ctx.write(bytes);
            self.0 = ctx.state.output.refers_to_read();
            Ok(())
        }
    }

    let mut channel = EmbeddedChannel::new(Pipeline::codec(Raw).handler(Echo(false)));
    channel.send([0; IN_PLACE_FROM]);
    assert!(channel.with_handler(|echo, _| echo.0));
}
