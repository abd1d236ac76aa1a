//! The `hazbayes` command.

fn main() -> std::process::ExitCode {
    hazbayes_cli::run(std::env::args_os()).into()
}
