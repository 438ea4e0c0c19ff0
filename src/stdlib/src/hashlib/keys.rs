//! `_tenure_keys`: keys that are derived from passwords.

use pbkdf2::hmac::SimpleHmac;

use crate::support::Output;
use tenure_runtime::builtins::buffer::BytesLike;
use tenure_runtime::prelude::*;

pub static MODULE: NativeModule =
    NativeModule::new("_tenure_keys", |vm, module| module.get(vm).add_functions(vm, FUNCTIONS));

/// What `scrypt` may take if `maxmem` is zero, as in OpenSSL.
const DEFAULT_SCRYPT_BYTES: usize = 32 << 20;

type Derivation = fn(&[u8], &[u8], u32, &mut [u8]);

/// PBKDF2 over the digest of this name, and that digest's size.
fn derivation(name: &str) -> Option<(Derivation, usize)> {
    macro_rules! digests {
        ($($name:literal $digest:ty,)*) => {
            match name {
                $($name => Some((
                    |password, salt, rounds, key| {
                        pbkdf2::pbkdf2::<SimpleHmac<$digest>>(password, salt, rounds, key).expect("HMAC takes any key");
                    },
                    <$digest as sha2::Digest>::output_size(),
                )),)*
                _ => None,
            }
        };
    }
    digests! {
        "md5" md5::Md5, "sha1" sha1::Sha1, "sha224" sha2::Sha224, "sha256" sha2::Sha256, "sha384" sha2::Sha384,
        "sha512" sha2::Sha512, "sha3_256" sha3::Sha3_256, "sha3_512" sha3::Sha3_512,
    }
}

fn blank_key<'h>(vm: &mut Vm<'h>, length: i32) -> Res<'h, Vec<u8>> {
    let length = usize::try_from(length).ok().filter(|&length| length > 0);
    let length = length.ok_or_else(|| vm.value_error("key length must be greater than 0."))?;
    vm.reserve(length).map(|()| vec![0; length])
}

struct Keys;

#[natives(FUNCTIONS)]
impl<'h> Keys {
    /// The key that PBKDF2 derives from a password, with HMAC over the named digest.
    fn pbkdf2_hmac(
        vm: &mut Vm<'h>,
        #[kw] hash_name: String,
        password: BytesLike<'_, 'h>,
        salt: BytesLike<'_, 'h>,
        iterations: i32,
        dklen: Nullable<i32>,
    ) -> Res<'h, Output> {
        let (derive, size) = derivation(&hash_name.to_lowercase())
            .ok_or_else(|| vm.value_error(format!("unsupported hash type {hash_name}")))?;
        let rounds = u32::try_from(iterations).ok().filter(|&rounds| rounds > 0);
        let rounds = rounds.ok_or_else(|| vm.value_error("iteration value must be greater than 0."))?;
        let mut key = blank_key(vm, dklen.0.unwrap_or(size as i32))?;
        let (password, salt) = (password.get(vm).to_vec(), salt.get(vm).to_vec());
        vm.unlocked(|| derive(&password, &salt, rounds, &mut key));
        Ok(Output(key))
    }

    /// The key that scrypt derives from a password.
    fn scrypt(
        vm: &mut Vm<'h>,
        #[kw] password: BytesLike<'_, 'h>,
        #[kw_only] salt: BytesLike<'_, 'h>,
        n: usize,
        r: usize,
        p: usize,
        #[default = "0"] maxmem: Option<usize>,
        #[default = "64"] dklen: Option<i32>,
    ) -> Res<'h, Output> {
        if n < 2 || !n.is_power_of_two() {
            return Err(vm.value_error("n must be a power of 2."));
        }
        let bytes = r.saturating_mul(128).saturating_mul(n.saturating_add(p).saturating_add(2));
        if bytes > maxmem.filter(|&most| most > 0).unwrap_or(DEFAULT_SCRYPT_BYTES) {
            return Err(vm.value_error(format!("memory limit exceeded: scrypt would need {bytes} bytes")));
        }
        let parameters = r.try_into().ok().zip(p.try_into().ok());
        let parameters = parameters.and_then(|(r, p)| scrypt::Params::new(n.ilog2() as u8, r, p).ok());
        let parameters = parameters.ok_or_else(|| vm.value_error("Invalid parameter combination for n, r and p"))?;
        let mut key = blank_key(vm, dklen.unwrap_or(64))?;
        vm.reserve(bytes)?;
        let (password, salt) = (password.get(vm).to_vec(), salt.get(vm).to_vec());
        let derived = vm.unlocked(|| scrypt::scrypt(&password, &salt, &parameters, &mut key));
        derived.map(|()| Output(key)).map_err(|error| vm.value_error(error.to_string()))
    }
}
