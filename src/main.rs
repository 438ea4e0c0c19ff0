fn main() -> std::process::ExitCode {
    tenure::cli::main(&tenure::Collectors::built_in())
}
