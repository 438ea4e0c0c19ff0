//! Packs the module `tenure`.

fn main() -> std::io::Result<()> {
    tenure_compile::pack::write_beside_rust("src/module".as_ref())
}
