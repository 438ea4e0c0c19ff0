mod allocator;

#[global_allocator]
static ALLOCATOR: allocator::Allocator = allocator::Allocator;

fn main() -> std::process::ExitCode {
    allocator::raise_trim_threshold();
    tenure::cli::main(&tenure::Collectors::built_in())
}
