use crate::support::Folder;

/// The first design in the manual, made small.
fn folder() -> Folder {
    let manual = include_str!("../../../../docs/studies.md");
    let design =
        manual.split("```toml\n").nth(1).and_then(|rest| rest.split("```").next()).unwrap();
    let folder = Folder::new();
    folder.write("design.toml", design.replace("replications = 500", "replications = 4"));
    folder
}

#[test]
fn shards_merge_into_the_results_of_a_single_run() {
    let folder = folder();
    let single = folder.json("study design.toml --out single --threads 1");
    assert_eq!(single["cells"][0]["replications"], 4);

    assert_eq!(folder.text("study design.toml --out parts --shard 2/2"), "");
    folder.refuses("study design.toml --out parts --merge", "shard 1/2 is missing");
    folder.text("study design.toml --out parts --shard 1/2");
    assert!(folder.text("study design.toml --out parts --merge").contains("Coverage"));
    assert_eq!(folder.read("parts/results.json"), folder.read("single/results.json"));
}

#[test]
fn bad_designs_and_arguments_are_refused() {
    let folder = folder();
    folder.write("typo.toml", "replications = 4\nsample_size = 10\n");
    folder.refuses("study typo.toml --out out", "line 2");
    folder.refuses("study absent.toml --out out", "absent.toml");
    folder.refuses("study design.toml --out out --shard 3/2", "I from 1 to N");
    folder.refuses("study design.toml --out channing.csv", "cannot use");
    assert!(!folder.path("out").exists());
}
