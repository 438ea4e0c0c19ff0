//! Code to bytes and back.

use tenure_compile::{from_image, to_image};

use crate::{SAMPLE, all_code, module};

#[test]
fn an_image_restores_every_field() {
    let code = module(SAMPLE);
    let restored = from_image(&to_image(&code), &code.source.filename).unwrap();
    // Looking for the nested code unpacks it.
    assert_eq!(all_code(&restored).len(), all_code(&code).len());
    assert_eq!(format!("{restored:?}"), format!("{code:?}"));
}

#[test]
fn a_body_stays_packed_until_it_is_read() {
    let restored =
        from_image(&to_image(&module(&format!("def f(): return '{}'", "x".repeat(10_000)))), "a.py").unwrap();
    let function = &restored.children[0];
    assert_eq!(&*function.name, "f");
    assert!(restored.bytes() < 10_000);
    assert_eq!(function.constants.len(), 1);
    assert!(restored.bytes() > 10_000);
}

#[test]
fn all_restored_code_takes_the_new_filename() {
    let restored = from_image(&to_image(&module(SAMPLE)), "moved.py").unwrap();
    assert!(all_code(&restored).iter().all(|code| code.source.filename == "moved.py"));
}

#[test]
fn the_same_source_gives_the_same_image() {
    assert_eq!(to_image(&module(SAMPLE)), to_image(&module(SAMPLE)));
}

#[test]
fn a_truncated_image_is_refused() {
    let image = to_image(&module(SAMPLE));
    for length in (0..image.len()).step_by(7) {
        assert!(from_image(&image[..length], "test.py").is_none(), "{length}");
    }
}
