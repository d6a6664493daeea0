//! The `rigshift` command.

fn main() -> std::process::ExitCode {
    rigshift::cli::main()
}
