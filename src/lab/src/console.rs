//! What a command reads and says.

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

/// Writes to standard output, whose reader may already have left.
pub fn print(text: &str) -> Result<ExitCode, String> {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(format!("cannot write the output: {error}"))
        }
        _ => Ok(ExitCode::SUCCESS),
    }
}

/// Writes a line to standard error, which may have gone with its terminal.
pub fn complain(message: &str) {
    _ = writeln!(std::io::stderr(), "tenure: {message}");
}

/// The error is a message for the user.
pub fn read(path: &Path) -> Result<Vec<u8>, String> {
    std::fs::read(path).map_err(|error| format!("cannot open '{}': {error}", path.display()))
}
