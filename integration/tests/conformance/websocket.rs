use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{env, fs};

use integration::Setup;
use serde_json::{Value, json};

use crate::programs::{command, run};

/// All but 12 and 13, which are of compression. Each is a run of its own, with its own time limit.
const SECTIONS: [&str; 9] = ["1", "2", "3", "4", "5", "6", "7", "9", "10"];

/// `wstest` exits 0 whatever happens, even if nothing listens, so its report is what is judged.
#[test]
fn autobahn_fails_none_of_the_301_cases_outside_compression() {
    let cache = env::var_os("XDG_CACHE_HOME").filter(|path| !path.is_empty()).map(PathBuf::from);
    let wstest = cache.unwrap_or_else(|| env::home_dir().unwrap().join(".cache")).join("eddyline/autobahn/bin/wstest");
    let app = Setup::PLAIN.app("http-server", &[]);
    let mut verdicts = BTreeMap::<String, Vec<String>>::new();
    for section in SECTIONS {
        let folder = tempfile::tempdir().unwrap();
        let server = json!({ "agent": "eddyline", "url": format!("ws://{}/ws", app.address()) });
        let spec = json!({ "outdir": ".", "servers": [server], "cases": [format!("{section}.*")] });
        fs::write(folder.path().join("spec.json"), spec.to_string()).unwrap();
        let mut suite = command(wstest.to_str().unwrap(), &["--mode", "fuzzingclient", "--spec", "spec.json"]);
        suite.current_dir(&folder);
        run(suite, "");

        let report: Value = serde_json::from_slice(&fs::read(folder.path().join("index.json")).unwrap()).unwrap();
        for (case, result) in report["eddyline"].as_object().unwrap() {
            let [verdict, close] = ["behavior", "behaviorClose"].map(|key| result[key].as_str().unwrap());
            assert!(matches!(verdict, "OK" | "NON-STRICT" | "INFORMATIONAL"), "{case}: {result}");
            assert!(matches!(close, "OK" | "INFORMATIONAL"), "{case}: {result}");
            verdicts.entry(verdict.to_owned()).or_default().push(case.clone());
        }
    }
    verdicts.iter().for_each(|(verdict, cases)| println!("{verdict}: {}", cases.len()));
    assert_eq!(verdicts.values().flatten().count(), 301);
    let late = ["6.4.1", "6.4.2", "6.4.3", "6.4.4"];
    assert_eq!(verdicts["NON-STRICT"], late, "bad UTF-8 is found at the end of its message, so text is checked once");
}
