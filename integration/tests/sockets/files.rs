use std::fs::File;
use std::io::{Read, Write};
use std::sync::Arc;

use eddyline::FileRegion;
use integration::{MIB, Setup, TestServer, in_every_setup, noise, on_bytes};

/// Answers any input with the first `len` bytes of `file`, and closes.
fn serving(setup: Setup, file: File, len: usize) -> TestServer {
    let file = Arc::new(file);
    setup.serve(move |_| {
        let region = FileRegion::new(file.clone(), 0, len as u64);
        on_bytes(move |ctx, _| {
            ctx.write_file(region.clone());
            ctx.close();
        })
    })
}

/// A file on the build's disk, with none of it in memory.
fn uncached(content: &[u8]) -> File {
    let mut file = tempfile::tempfile_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    file.write_all(content).and_then(|()| file.sync_data()).unwrap();
    rustix::fs::fadvise(&file, 0, None, rustix::fs::Advice::DontNeed).unwrap();
    file
}

in_every_setup! {
    fn a_file_that_is_not_cached_arrives_whole(setup) {
        let content = noise(3 * MIB + 1);
        let server = serving(setup, uncached(&content), content.len());
        let mut client = server.connect();
        client.send("?");
        assert!(client.rest() == content);
    }
}

#[test]
fn a_file_that_cannot_be_read_gives_no_clean_end() {
    let path = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&path, "content").unwrap();
    let server = serving(Setup::PLAIN, File::options().write(true).open(&path).unwrap(), 7);
    let mut client = server.connect();
    client.send("?");
    assert_eq!(client.read(&mut [0]).unwrap_err().kind(), std::io::ErrorKind::ConnectionReset);
}
