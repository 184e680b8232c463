use super::*;

#[test]
fn any_mix_of_appends_sends_and_rollbacks_matches_a_plain_vector() {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut output, mut model, mut buffers) = (Output::default(), Vec::new(), Buffers::default());
    for _ in 0..3000 {
        let before = output.len();
        for _ in 0..random.usize(..3) {
            let most = if random.bool() { 20 } else { 5 * UNCOPIED_FROM };
            let bytes = vec![random.u8(..); random.usize(..most)];
            model.extend_from_slice(&bytes);
            match random.u8(..3) {
                0 => output.put(&bytes),
                1 => output.put(Bytes::from(bytes)),
                _ => output.put(bytes),
            }
        }
        match random.u8(..5) {
            0 => (output.truncate(before), model.truncate(before)).0,
            1 => output.put_marker(Box::new(|_| ())),
            2 => output.return_buffer(&mut buffers),
            _ => output.advance(model.drain(..random.usize(..=model.len())).len(), drop),
        }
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
