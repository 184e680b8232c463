use eddyline::layer::FirstBytes;
use eddyline::testing::EmbeddedChannel;
use eddyline::{Layer, LayerContext, Pipeline, Result};

use crate::probe::*;

fn tagged(tag: &'static str) -> Pipeline {
    Probe::new(move |ctx, line| write(ctx, format!("{tag} {line}"))).pipeline().erase()
}

/// Decides once it has seen a `!`.
fn choice() -> FirstBytes {
    FirstBytes::new(|_, bytes| bytes.contains(&b'!').then(|| tagged("chosen"))).max_length(8)
}

#[test]
fn the_chosen_pipeline_gets_every_byte_however_they_are_split() {
    let input = "a\nb!\nlonger than the limit\n";
    for at in 0..input.len() {
        let mut channel = EmbeddedChannel::new(choice().pipeline());
        channel.send(&input[..at]);
        channel.send(&input[at..]);
        channel.advance(60 * SECOND);
        assert_eq!(channel.take_text(), "chosen a\nchosen b!\nchosen longer than the limit\n");
        assert!(!channel.is_output_closed());
    }
}

#[test]
fn bytes_that_arrive_together_with_the_end_reach_the_chosen_pipeline() {
    struct OneRead;

    impl Layer for OneRead {
        fn read(&mut self, ctx: &mut LayerContext, input: &mut [u8]) -> Result {
            ctx.inbound().extend_from_slice(input);
            ctx.end_input();
            Ok(())
        }
    }

    let mut channel = EmbeddedChannel::new(choice().pipeline().over(OneRead));
    channel.send("hi!\n");
    assert_eq!((channel.take_text().as_str(), channel.is_output_closed()), ("chosen hi!\n", true));
}

#[test]
fn the_limit_the_deadline_and_the_end_each_lead_to_the_fallback_or_else_close() {
    let endings: [fn(&mut EmbeddedChannel); 3] =
        [|channel| channel.send("345678!"), |channel| channel.advance(10 * SECOND), EmbeddedChannel::close_input];
    for end in endings {
        let choices = [choice(), choice().otherwise(|_| tagged("fallback"))];
        let [mut strict, mut lenient] = choices.map(|choice| {
            let mut channel = EmbeddedChannel::new(choice.pipeline());
            channel.send("a\n");
            end(&mut channel);
            channel
        });
        assert_eq!((strict.take_text().as_str(), strict.is_output_closed()), ("", true));
        assert_eq!(lenient.take_text(), "fallback a\n");
    }
}
