//! `_md5`, `_sha1`, `_sha2`, `_sha3` and `_blake2`: the digests of `hashlib`.

pub mod keys;

use blake2::digest::block_api::{Buffer, VariableOutputCore};
use blake2::digest::{Digest, ExtendableOutput};
use blake2::{Blake2bVarCore, Blake2sVarCore};
use tenure_gc::External;

use crate::support::Output;
use crate::support::crunch::{Shared, crunch};
use tenure_runtime::builtins::buffer::BytesLike;
use tenure_runtime::builtins::bytes;
use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;

pub static HASH: TypeSpec = TypeSpec::new::<Hash>("_hashlib.HASH").doc("A digest in progress.").defs(&[&METHODS]);
pub static BLAKE2B: TypeSpec = TypeSpec::derived("_blake2.blake2b", Builtin::Object).extends(&HASH).defs(&[&BLAKE2]);
pub static BLAKE2S: TypeSpec = TypeSpec::derived("_blake2.blake2s", Builtin::Object).extends(&HASH).defs(&[&BLAKE2]);

pub static MODULE: NativeModule = NativeModule::new("_md5", initialize)
    .also_named(&["_sha1", "_sha2", "_sha3", "_blake2"])
    .types(&[&HASH, &BLAKE2B, &BLAKE2S]);

/// The five modules are alike: `hashlib` takes from each the constructors that it expects there.
fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    for (class, size) in [(&BLAKE2B, 64), (&BLAKE2S, 32)] {
        let class = vm.class(class).get(vm);
        for (name, size) in
            [("MAX_DIGEST_SIZE", size), ("MAX_KEY_SIZE", size), ("SALT_SIZE", size / 4), ("PERSON_SIZE", size / 4)]
        {
            class.namespace().set_name(vm, vm.name(name).get(vm), Ref::int(size))?;
        }
        vm.type_modified(class);
    }
    module.get(vm).add_types(vm, &[&BLAKE2B, &BLAKE2S])?;
    module.get(vm).add_functions(vm, CONSTRUCTORS)
}

trait Algorithm: Send {
    fn absorb(&mut self, bytes: &[u8]);
    /// The digest so far, of at least `size` bytes.
    fn squeeze(&self, size: usize) -> Vec<u8>;
    fn duplicate(&self) -> Box<dyn Algorithm>;
}

#[derive(Clone)]
struct Fixed<D>(D);
#[derive(Clone)]
struct Extendable<D>(D);
#[derive(Clone)]
struct Blake<C: VariableOutputCore>(C, Buffer<C>);

impl<D: Digest + Clone + Send + 'static> Algorithm for Fixed<D> {
    fn absorb(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn squeeze(&self, _: usize) -> Vec<u8> {
        self.0.clone().finalize().to_vec()
    }

    fn duplicate(&self) -> Box<dyn Algorithm> {
        Box::new(self.clone())
    }
}

impl<D: ExtendableOutput + Clone + Send + 'static> Algorithm for Extendable<D> {
    fn absorb(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn squeeze(&self, size: usize) -> Vec<u8> {
        let mut out = vec![0; size];
        self.0.clone().finalize_xof_into(&mut out);
        out
    }

    fn duplicate(&self) -> Box<dyn Algorithm> {
        Box::new(self.clone())
    }
}

impl<C: VariableOutputCore + Clone + Send + 'static> Algorithm for Blake<C>
where
    Buffer<C>: Send,
{
    fn absorb(&mut self, bytes: &[u8]) {
        self.1.digest_blocks(bytes, |blocks| self.0.update_blocks(blocks));
    }

    fn squeeze(&self, _: usize) -> Vec<u8> {
        let (Self(mut core, mut buffer), mut out) = (self.clone(), Default::default());
        core.finalize_variable_core(&mut buffer, &mut out);
        out.to_vec()
    }

    fn duplicate(&self) -> Box<dyn Algorithm> {
        Box::new(self.clone())
    }
}

struct State {
    name: &'static str,
    /// Zero if the caller chooses.
    digest_size: usize,
    block_size: usize,
    algorithm: Shared<Box<dyn Algorithm>>,
}

layout! {
    /// A digest in progress.
    pub struct Hash<'h> { plain: { state: External<State> } }
}

impl<'h> Hash<'h> {
    fn new(
        vm: &mut Vm<'h>,
        class: &Obj<'h, Type<'h>>,
        state: State,
        data: Option<&Obj<'h>>,
    ) -> Res<'h, Handle<'h, Self>> {
        let hash = vm.instantiate::<Self>(class, 0)?;
        vm.attach(hash.get(vm), &hash.get(vm).state, state, 512);
        data.map_or(Ok(()), |data| Self::update(vm, &hash, data)).map(|()| hash)
    }

    fn state(&self) -> &State {
        self.state.get().expect("it is made with a state")
    }
}

#[natives(METHODS)]
impl<'h> Hash<'h> {
    fn update(vm: &mut Vm<'h>, this: &Obj<'h, Self>, data: &Obj<'h>) -> Res<'h, ()> {
        match () {
            () if data.is::<Str>() => Err(vm.type_error("Strings must be encoded before hashing")),
            () if !vm.is_bytes_like(data) => Err(vm.type_error("object supporting the buffer API required")),
            () => {
                let (data, algorithm) = (vm.bytes_like(data)?, this.get(vm).state().algorithm.clone());
                crunch(vm, &data, |bytes| algorithm.lock().absorb(bytes))
            }
        }
    }

    /// The digest of the data so far. SHAKE, and no other, needs a `length`.
    fn digest(vm: &mut Vm<'h>, this: &Obj<'h, Self>, #[kw] length: Option<usize>) -> Res<'h, Output> {
        let size = match (this.get(vm).state().digest_size, length) {
            (0, Some(size)) | (size @ 1.., None) => size,
            (0, None) => return Err(vm.type_error("digest() missing required argument 'length' (pos 1)")),
            _ => return Err(vm.type_error("digest() takes no arguments (1 given)")),
        };
        vm.reserve(size)?;
        let mut digest = this.get(vm).state().algorithm.lock().squeeze(size);
        digest.truncate(size);
        Ok(Output(digest))
    }

    fn hexdigest(vm: &mut Vm<'h>, this: &Obj<'h, Self>, #[kw] length: Option<usize>) -> Res<'h, String> {
        let digest = Self::digest(vm, this, length).into_obj(vm)?;
        bytes::hex(vm, &digest, None, None)
    }

    fn copy(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Handle<'h, Self>> {
        let state = this.get(vm).state();
        let copy = State { algorithm: state.algorithm.lock().duplicate().into(), ..*state };
        Self::new(vm, &vm.class_of(this), copy, None)
    }

    #[getter]
    fn name(&self, _vm: &Vm<'h>) -> &'static str {
        self.state().name
    }

    #[getter]
    fn digest_size(&self, _vm: &Vm<'h>) -> usize {
        self.state().digest_size
    }

    #[getter]
    fn block_size(&self, _vm: &Vm<'h>) -> usize {
        self.state().block_size
    }
}

macro_rules! constructors {
    ($($name:ident($digest_size:literal, $block_size:literal) => $algorithm:expr,)*) => {
        #[natives(CONSTRUCTORS)]
        impl<'h> Hash<'h> {$(
            fn $name(
                vm: &mut Vm<'h>,
                #[kw] #[default = "b''"] data: Option<&Obj<'h>>,
                #[kw_only] #[default = "True"] _usedforsecurity: Option<bool>,
                string: Option<&Obj<'h>>,
            ) -> Res<'h, Handle<'h, Self>> {
                let algorithm: Box<dyn Algorithm> = Box::new($algorithm);
                let (name, algorithm) = (stringify!($name), algorithm.into());
                let state = State { name, digest_size: $digest_size, block_size: $block_size, algorithm };
                Self::new(vm, vm.class(&HASH), state, data.or(string))
            }
        )*}
    };
}

constructors! {
    md5(16, 64) => Fixed(md5::Md5::new()),
    sha1(20, 64) => Fixed(sha1::Sha1::new()),
    sha224(28, 64) => Fixed(sha2::Sha224::new()),
    sha256(32, 64) => Fixed(sha2::Sha256::new()),
    sha384(48, 128) => Fixed(sha2::Sha384::new()),
    sha512(64, 128) => Fixed(sha2::Sha512::new()),
    sha3_224(28, 144) => Fixed(sha3::Sha3_224::new()),
    sha3_256(32, 136) => Fixed(sha3::Sha3_256::new()),
    sha3_384(48, 104) => Fixed(sha3::Sha3_384::new()),
    sha3_512(64, 72) => Fixed(sha3::Sha3_512::new()),
    shake_128(0, 168) => Extendable(shake::Shake128::default()),
    shake_256(0, 136) => Extendable(shake::Shake256::default()),
}

#[natives(BLAKE2)]
impl<'h> Hash<'h> {
    #[slot]
    fn __new__(
        vm: &mut Vm<'h>,
        cls: &Obj<'h, Type<'h>>,
        #[kw] data: Option<&Obj<'h>>,
        #[kw_only] digest_size: Option<i64>,
        key: Option<BytesLike<'_, 'h>>,
        salt: Option<BytesLike<'_, 'h>>,
        person: Option<BytesLike<'_, 'h>>,
        _usedforsecurity: Option<bool>,
    ) -> Res<'h, Handle<'h, Self>> {
        let (name, most) = if cls.same(vm.class(&BLAKE2B)) { ("blake2b", 64) } else { ("blake2s", 32) };
        let digest_size = Some(digest_size.map_or(most, |size| size as usize)).filter(|size| (1..=most).contains(size));
        let digest_size =
            digest_size.ok_or_else(|| vm.value_error(format!("digest_size must be between 1 and {most} bytes")))?;
        let read = |bytes: Option<BytesLike<'_, 'h>>, role: &str, limit: usize| match bytes
            .map_or(&[][..], |bytes| bytes.get(vm))
        {
            bytes if bytes.len() > limit => Err(vm.value_error(format!("maximum {role} length is {limit} bytes"))),
            bytes => Ok(bytes),
        };
        let (key, salt, person) =
            (read(key, "key", most)?, read(salt, "salt", most / 4)?, read(person, "person", most / 4)?);
        let mut algorithm: Box<dyn Algorithm> = match most {
            64 => Box::new(Blake(
                Blake2bVarCore::new_with_params(salt, person, key.len(), digest_size),
                Default::default(),
            )),
            _ => Box::new(Blake(
                Blake2sVarCore::new_with_params(salt, person, key.len(), digest_size),
                Default::default(),
            )),
        };
        if !key.is_empty() {
            algorithm.absorb(&[key, &vec![0; 2 * most - key.len()]].concat());
        }
        Self::new(vm, cls, State { name, digest_size, block_size: 2 * most, algorithm: algorithm.into() }, data)
    }
}
