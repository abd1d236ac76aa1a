//! Files and streams: nothing is lost, overwritten or left broken.

use std::fs::{self, File};
use std::process::Stdio;

use crate::support::{CHANNING, Folder, expect};

#[test]
fn an_output_replaces_neither_the_input_nor_another_output() {
    let folder = Folder::new();
    let data = folder.read("channing.csv");
    fs::create_dir(folder.path("sub")).unwrap();
    fs::hard_link(folder.path("channing.csv"), folder.path("linked.csv")).unwrap();
    for path in ["channing.csv", "./sub/../channing.csv", "linked.csv"] {
        folder.refuses(&format!("{CHANNING} --out {path}"), "overwrite the input");
        folder.refuses(&format!("{CHANNING} --draws-csv {path}"), "overwrite the input");
    }
    folder.refuses(&format!("{CHANNING} --out a --draws-csv sub/../a"), "same file as --out");

    let mut piped =
        folder.command(&(CHANNING.replace("channing.csv", "-") + " --out channing.csv"));
    let output = piped.stdin(File::open(folder.path("channing.csv")).unwrap()).output().unwrap();
    assert!(expect(2, output, "piped").1.contains("overwrite the input"));
    assert_eq!(folder.read("channing.csv"), data);
}

#[test]
fn an_unwritable_output_is_refused_before_the_data_are_read() {
    let folder = Folder::new();
    let mut permissions = fs::metadata(folder.path("heart.csv")).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(folder.path("heart.csv"), permissions).unwrap();
    let files = folder.file_count();
    for (path, cause) in [
        ("no/a.fit", "folder does not exist"),
        (".", "is a folder"),
        ("heart.csv", "read-only"),
        ("-", "standard output"),
    ] {
        folder.refuses(&format!("fit absent.csv --formula 'Surv(t, d) ~ x' --out {path}"), cause);
    }
    folder.refuses("fit absent.csv --formula 'Surv(t, d) ~ x' --out a.fit", "absent.csv");
    assert_eq!(folder.file_count(), files);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let folder = Folder::new();
    let fit = format!("{CHANNING} --out a.fit");
    for arguments in ["data channing", &fit, "predict a.fit --data channing.csv --given 0 --csv"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output =
            folder.command(arguments).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert!(!expect(0, output, arguments).1.contains("error"));
    }
}

#[test]
fn a_faulty_saved_fit_is_named_as_such() {
    let folder = Folder::new();
    let saved = fs::read(folder.path("version-1.fit")).unwrap();
    let edited = |place: usize| {
        let mut bytes = saved.clone();
        bytes[place] ^= 2;
        bytes
    };
    for (bytes, cause) in [
        (saved[..saved.len() - 1].to_vec(), "bad.fit is cut off"),
        (saved[..5].to_vec(), "bad.fit is cut off"),
        (edited(8), "newer hazbayes"),
        (edited(saved.len() / 2), "bad.fit is damaged"),
        (b"time,event\n".to_vec(), "bad.fit is not a saved fit"),
    ] {
        folder.write("bad.fit", bytes);
        folder.refuses("predict bad.fit", cause);
    }
}

#[cfg(unix)]
mod unix {
    use std::os::unix::fs::{PermissionsExt, symlink};
    use std::os::unix::process::ExitStatusExt;
    use std::process::Command;

    use super::*;

    #[test]
    fn links_are_followed_and_permissions_are_ordinary() {
        let folder = Folder::new();
        symlink("channing.csv", folder.path("alias.csv")).unwrap();
        folder.refuses(&format!("{CHANNING} --out alias.csv"), "overwrite the input");
        symlink("real.fit", folder.path("alias.fit")).unwrap();
        folder.refuses(&format!("{CHANNING} --out alias.fit --draws-csv real.fit"), "same file");
        folder.text(&format!("{CHANNING} --out alias.fit"));
        assert!(folder.path("alias.fit").is_symlink());
        let mode = |name| fs::metadata(folder.path(name)).unwrap().permissions().mode();
        assert_eq!(mode("real.fit"), mode("channing.csv"));
    }

    #[test]
    fn ctrl_c_while_writing_leaves_only_whole_files() {
        let folder = Folder::new();
        let files = folder.file_count();
        let arguments = format!("{CHANNING} --intervals 3 --draws 50000 --draws-csv draws.csv");
        // Nobody reads this pipe and it is soon full, so the command cannot end before the signal.
        let (_reader, writer) = std::io::pipe().unwrap();
        let mut filler = writer.try_clone().unwrap();
        std::thread::spawn(move || std::io::copy(&mut std::io::repeat(0), &mut filler));
        let mut child = folder.command(&arguments).stdout(writer).spawn().unwrap();
        let is_writing = || {
            let is_large =
                |entry: fs::DirEntry| entry.metadata().is_ok_and(|file| file.len() > 1 << 20);
            fs::read_dir(folder.path("")).unwrap().flatten().any(is_large)
        };
        while !is_writing() && child.try_wait().unwrap().is_none() {
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
        assert_eq!(child.wait().unwrap().signal(), Some(2));
        assert_eq!(folder.file_count(), files + 1);
        assert_eq!(folder.read("draws.csv").lines().count(), 200_001);
    }
}
