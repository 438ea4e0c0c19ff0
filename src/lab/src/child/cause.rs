//! Why a run failed, from what it wrote to standard error.

/// The most characters that are quoted.
const MAX_LENGTH: usize = 200;
/// Python's status after an exception that nothing caught.
const UNCAUGHT: i32 = 1;

/// The line of `complaints` that says why the process ended with `status`. That is seldom the last:
/// an exception's message and notes may go on, and finalizers and warnings have their say at exit.
pub fn cause(complaints: &str, status: Option<i32>) -> Option<String> {
    let (mut exception, mut last_words) = (None, None);
    let (mut in_traceback, mut is_ignored, mut was_ignored) = (false, false, false);
    // The traceback of an exception group has a margin.
    for line in complaints.lines().map(|line| line.strip_prefix("  | ").unwrap_or(line)) {
        if line.starts_with("Exception ignored") {
            is_ignored = true;
        } else if line.starts_with("During handling of the above") || line.starts_with("The above exception was") {
            is_ignored = was_ignored;
        } else if line.starts_with("Traceback (most recent call last)") || line.starts_with("  File ") {
            in_traceback = true;
        } else if !line.is_empty() && !line.starts_with(char::is_whitespace) {
            if !is_ignored && in_traceback {
                exception = Some(line);
            }
            if !is_ignored && !is_aside(line) {
                last_words = Some(line);
            }
            (was_ignored, is_ignored, in_traceback) = (is_ignored, false, false);
        }
    }
    let line = exception.filter(|_| status == Some(UNCAUGHT)).or(last_words)?;
    Some(line.chars().take(MAX_LENGTH).map(|c| if c.is_control() { ' ' } else { c }).collect())
}

/// Whether `line` is a warning of Python's, or the hint that follows a panic.
fn is_aside(line: &str) -> bool {
    line.starts_with("note: ") || line.contains("Warning: ")
}
