//! Compiled modules, kept in `__pycache__` beside their sources.
//!
//! An entry is a digest of the compiler and the source, a checksum, and the code's image. One that
//! does not match is compiled again, and a folder that cannot be written goes without.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use sha2::{Digest, Sha256};
use tenure_compile::Code;

/// Marks an image as this compiler's, of one source, and whole.
pub struct Seal([u8; 32]);

impl Seal {
    pub fn new(source: &[u8]) -> Self {
        Self(Sha256::new_with_prefix(tenure_compile::DIGEST).chain_update(source).finalize().into())
    }

    pub fn close(&self, code: &Code) -> Vec<u8> {
        let image = tenure_compile::to_image(code);
        [&self.0[..], &crc32fast::hash(&image).to_le_bytes(), &image].concat()
    }

    pub fn open(&self, sealed: &[u8], file: &str) -> Option<Rc<Code>> {
        let (checksum, image) = sealed.strip_prefix(&self.0)?.split_first_chunk()?;
        (crc32fast::hash(image).to_le_bytes() == *checksum).then(|| tenure_compile::from_image(image, file))?
    }
}

pub struct Entry<'a> {
    file: &'a str,
    path: PathBuf,
    source: &'a [u8],
}

impl<'a> Entry<'a> {
    /// The entry for `file`, which now holds `source`. Each level of `optimize` has its own.
    pub fn new(file: &'a str, source: &'a [u8], optimize: u8) -> Self {
        let extension = if optimize == 0 { "tenure".into() } else { format!("opt-{optimize}.tenure") };
        let name = Path::new(file).with_extension(extension);
        let path = name.with_file_name("__pycache__").join(name.file_name().unwrap_or_default());
        Self { file, path, source }
    }

    pub fn load(&self) -> Option<Rc<Code>> {
        let sealed = std::fs::read(&self.path).ok()?;
        Seal::new(self.source).open(&sealed, self.file)
    }

    /// The entry appears whole or not at all, and is no more readable than its source.
    pub fn store(&self, code: &Code) -> std::io::Result<()> {
        let folder = self.path.parent().unwrap_or(&self.path);
        std::fs::create_dir_all(folder)?;
        let mode = std::fs::metadata(self.file)?.permissions().mode() & 0o666;
        let mut file = tempfile::Builder::new().permissions(PermissionsExt::from_mode(mode)).tempfile_in(folder)?;
        file.write_all(&Seal::new(self.source).close(code))?;
        file.persist(&self.path).map(drop).map_err(|failure| failure.error)
    }
}
