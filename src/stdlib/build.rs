//! Packs the Python that lies beside the native modules.

fn main() -> std::io::Result<()> {
    tenure_compile::pack::write_beside_rust("src".as_ref())
}
