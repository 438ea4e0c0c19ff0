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

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(target_env = "gnu")]
    pack_relocations();
}
