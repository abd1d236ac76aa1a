//! The tutorials' commands run as written.

use crate::support::Folder;

/// Runs each command of the `sh` blocks, and checks that the `text` block after one has the words
/// that it printed. Numbers are left out, since draws differ between processors.
fn follow(page: &str) {
    let folder = Folder::new();
    let words = |text: &str| -> Vec<String> {
        let is_word =
            |word: &&str| word.starts_with(char::is_alphabetic) && !word.contains(char::is_numeric);
        text.split_whitespace().filter(is_word).map(str::to_owned).collect()
    };
    let (mut printed, mut commands) = (String::new(), 0);
    for block in page.split("```").skip(1).step_by(2) {
        if let Some(shown) = block.strip_prefix("text\n") {
            let printed = words(&printed);
            assert!(words(shown).iter().all(|word| printed.contains(word)), "{shown}\n{printed:?}");
            continue;
        }
        for line in block.strip_prefix("sh\n").unwrap().replace("\\\n", "").lines() {
            let line = line.strip_prefix("hazbayes ").unwrap();
            match line.split_once(" > ") {
                Some((arguments, file)) => folder.write(file, folder.text(arguments)),
                None => printed = <[String; 2]>::from(folder.ending(0, line)).concat(),
            }
            commands += 1;
        }
    }
    assert!(commands >= 5);
}

#[test]
fn channing_house() {
    follow(include_str!("../../../../docs/tutorial-channing.md"));
}

#[test]
fn breast_cosmesis() {
    follow(include_str!("../../../../docs/tutorial-cosmesis.md"));
}

#[test]
fn relapse_and_death() {
    follow(include_str!("../../../../docs/tutorial-remission.md"));
}

#[test]
fn lung_cancer_trial() {
    follow(include_str!("../../../../docs/tutorial-trial.md"));
}

#[test]
fn multi_centre_trial() {
    follow(include_str!("../../../../docs/tutorial-centres.md"));
}
