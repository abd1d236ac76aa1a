use std::fs;
use std::path::Path;

use hazbayes_study::{Shard, Study};

use crate::{SMALL, study};

fn run(study: &Study, folder: &Path, shard: &str) -> usize {
    study.run_shard(folder, shard.parse().unwrap(), &()).unwrap()
}

#[test]
fn merged_shards_equal_a_single_run() {
    let (study, folder) = (study(SMALL).unwrap(), tempfile::tempdir().unwrap());
    assert_eq!(
        ["4/4", "1/4", "3/4", "2/4"].map(|shard| run(&study, folder.path(), shard)),
        [2, 4, 2, 4]
    );
    assert_eq!(study.merge(folder.path()).unwrap(), study.run(&()).unwrap());
    assert!(
        ["results.json", "results.md", "curves.svg"]
            .iter()
            .all(|name| folder.path().join(name).is_file())
    );
}

#[test]
fn a_study_killed_in_mid_line_resumes_without_loss() {
    let (study, folder) = (study(SMALL).unwrap(), tempfile::tempdir().unwrap());
    run(&study, folder.path(), "1/1");
    let (whole, path) =
        (study.merge(folder.path()).unwrap(), folder.path().join("shard-1-of-1.jsonl"));
    let text = fs::read_to_string(&path).unwrap();
    let header_and_five: usize = text.split_inclusive('\n').take(6).map(str::len).sum();
    fs::write(&path, &text[..header_and_five + 30]).unwrap();
    assert!(
        study
            .merge(folder.path())
            .unwrap_err()
            .to_string()
            .contains("shard 1/1 is unfinished, with 7 data sets to go")
    );
    assert_eq!([(); 2].map(|()| run(&study, folder.path(), "1/1")), [7, 0]);
    assert_eq!(study.merge(folder.path()).unwrap(), whole);
}

#[test]
fn missing_repeated_and_mismatched_shards_are_named() {
    let (changed, study, folder) = (
        study(&SMALL.replace("-0.7", "-0.8")).unwrap(),
        study(SMALL).unwrap(),
        tempfile::tempdir().unwrap(),
    );
    let folder = folder.path();
    run(&study, folder, "1/3");
    run(&changed, folder, "2/3");
    run(&study, folder, "5/6");
    fs::copy(folder.join("shard-1-of-3.jsonl"), folder.join("shard-copy.jsonl")).unwrap();
    let message = study.merge(folder).unwrap_err().to_string();
    for part in [
        "shard 3/3 is missing",
        "shard-copy.jsonl is repeated",
        "2-of-3.jsonl comes from a different design",
        "does not go with shard 1/3",
    ] {
        assert!(message.contains(part), "{message}");
    }
    let before = fs::read(folder.join("shard-2-of-3.jsonl")).unwrap();
    assert!(study.run_shard(folder, "2/3".parse().unwrap(), &()).is_err());
    assert_eq!(fs::read(folder.join("shard-2-of-3.jsonl")).unwrap(), before);
    assert!(["0/3", "4/3", "3", "a/b"].iter().all(|text| text.parse::<Shard>().is_err()));
}

#[test]
fn a_version_1_shard_still_merges() {
    let folder = tempfile::tempdir().unwrap();
    let header = r#"{"hazbayes_study":1,"shard":"1/1","design":{"seed":1,"replications":2,"sample_sizes":[50],"gamma":0.0,"baseline":1.0,"covariates":[{"name":"z","distribution":{"bernoulli":0.5},"effect":1.0}],"entry":null,"censoring":null,"end":null,"visits":null,"models":[]}}"#;
    let line = |replication: u8, estimate: &str| {
        format!(
            r#"{{"job":{{"replication":{replication},"size":50}},"fits":[{{"Ok":{{"converged":true,"lpml":null,"terms":[{{"name":"z","estimates":[{estimate}],"ess":900.0,"favours_constant":null}}]}}}}]}}"#
        )
    };
    let lines =
        [header.into(), line(1, "[0.5,0.2,-0.1,0.9]"), line(2, "[2.5,0.4,0.9,3.1]"), String::new()];
    fs::write(folder.path().join("shard-1-of-1.jsonl"), lines.join("\n")).unwrap();
    let design = "replications = 2\nsample_sizes = [50]\nbaseline = 1\ncovariates = [{ name = 'z', distribution = { bernoulli = 0.5 }, effect = 1 }]";
    let z = &study(design).unwrap().merge(folder.path()).unwrap().cells[0].coefficients[0];
    let found =
        [z.bias.value, z.bias.error, z.sd.value, z.see.value, z.coverage.value, z.power.value];
    assert!(
        found
            .iter()
            .zip([0.5, 1.0, 2f64.sqrt(), 0.3, 0.5, 0.5])
            .all(|(found, expected)| (found - expected).abs() < 1e-12),
        "{z:?}"
    );
}

#[test]
fn a_study_begun_under_older_defaults_is_not_continued_or_mixed() {
    let (study, folder) = (study(SMALL).unwrap(), tempfile::tempdir().unwrap());
    let folder = folder.path();
    let [first, second] = [1, 2].map(|index| folder.join(format!("shard-{index}-of-2.jsonl")));
    assert_eq!(["1/2", "2/2"].map(|shard| run(&study, folder, shard)), [6, 6]);
    let older = fs::read_to_string(&first).unwrap().replacen("study\":2", "study\":1", 1);
    fs::write(&first, &older).unwrap();
    assert_eq!(run(&study, folder, "1/2"), 0);
    assert!(study.merge(folder).unwrap_err().to_string().contains("defaults of hazbayes 0.1.0"));

    let unfinished = &older[..older.len() - 30];
    fs::write(&first, unfinished).unwrap();
    fs::remove_file(&second).unwrap();
    for shard in ["1/2", "2/2"] {
        let message = study.run_shard(folder, shard.parse().unwrap(), &()).unwrap_err().to_string();
        assert!(message.contains("begun by hazbayes 0.1.0"), "{message}");
    }
    assert!(fs::read_to_string(&first).unwrap() == unfinished && !second.exists());
}
