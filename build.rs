//! Sets how the executable is linked.

/// Unpacked relocations are half a megabyte of every run's memory. glibc reads packed ones from 2.36.
#[cfg(target_env = "gnu")]
fn pack_relocations() {
    // SAFETY: it returns a static C string.
    let version = unsafe { std::ffi::CStr::from_ptr(libc::gnu_get_libc_version()) }.to_string_lossy();
    if std::env::var("HOST") == std::env::var("TARGET") && version.split('.').flat_map(str::parse::<u32>).ge([2, 36]) {
        println!("cargo::rustc-link-arg=-Wl,-z,pack-relative-relocs");
    }
}

/// The system maps a function's neighbours with it, so the functions that most runs use are put together.
/// `link/order.py` writes the list.
fn order_functions() {
    let variable = |name| std::env::var(name).unwrap_or_default();
    // Only LLD and GNU ld can add to their default script.
    let has_other_linker =
        !variable("RUSTC_LINKER").is_empty() || variable("CARGO_ENCODED_RUSTFLAGS").contains("fuse-ld");
    if variable("PROFILE") != "release" || variable("CARGO_CFG_TARGET_OS") != "linux" || has_other_linker {
        return;
    }
    let patterns = include_str!("link/order.txt").lines();
    let sections: String = patterns.map(|name| format!("*(.text.{name} .text.unlikely.{name})\n")).collect();
    let script = std::path::Path::new(&variable("OUT_DIR")).join("order.ld");
    std::fs::write(
        &script,
        format!(
            "SECTIONS {{ .text : {{ *(.text .text.startup*)\n{sections}*(.text .text.*) }} }} INSERT BEFORE .fini;\n"
        ),
    )
    .expect("the build folder can be written");
    println!("cargo::rustc-link-arg-bins=-T{}", script.display());
}

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    order_functions();
    #[cfg(target_env = "gnu")]
    pack_relocations();
}
