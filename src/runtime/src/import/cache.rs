//! Compiled modules, kept in `__pycache__` beside their sources.
//!
//! An entry is a digest of the compiler and the source, a checksum, and the code's image. They guard against accidents
//! only: whoever can write an entry can make it match. One that does not match is compiled again, and a folder that cannot be written goes without.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use tenure_compile::Code;
use twox_hash::XxHash3_128;

/// Marks an image as this compiler's, of one source, and whole.
pub struct Seal([u8; 16]);

impl Seal {
    pub fn new(source: &[u8]) -> Self {
        Self((XxHash3_128::oneshot(tenure_compile::DIGEST) ^ XxHash3_128::oneshot(source)).to_le_bytes())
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

    /// The entry appears whole or not at all, and is no more readable than its source. Returns the code as it would be
    /// loaded, which takes less memory.
    pub fn store(&self, code: &Code) -> std::io::Result<Rc<Code>> {
        let folder = self.path.parent().unwrap_or(&self.path);
        std::fs::create_dir_all(folder)?;
        let mode = std::fs::metadata(self.file)?.permissions().mode() & 0o666;
        let mut file = tempfile::Builder::new().permissions(PermissionsExt::from_mode(mode)).tempfile_in(folder)?;
        let seal = Seal::new(self.source);
        let sealed = seal.close(code);
        file.write_all(&sealed)?;
        file.persist(&self.path)?;
        Ok(seal.open(&sealed, self.file).expect("it has just been sealed"))
    }
}
