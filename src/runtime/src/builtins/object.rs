//! `object`.

use super::reduce;
use crate::object::mro::solid_base;
use crate::object::{Instance, Module};
use crate::prelude::*;

pub const OBJECT: TypeSpec =
    TypeSpec::new::<Instance>("object").doc("The base class of the class hierarchy.").subclassable().defs(&[&METHODS]);

impl<'h> Vm<'h> {
    /// `name` as the name of an attribute.
    pub fn attribute_name<'a>(&self, name: &'a Obj<'h>) -> Res<'h, &'a Obj<'h, Str<'h>>> {
        name.cast()
            .ok_or_else(|| self.type_error(format!("attribute name must be string, not '{}'", self.type_name(name))))
    }

    /// `<kind object at 0x...>`.
    pub fn default_repr(&self, object: &Obj<'h>) -> String {
        format!("<{} object at {:#x}>", super::class::dotted_name(self, self.type_of(object)), self.identity(object))
    }
}

/// `object.__setattr__` must not get round the one of a built-in base, such as `type`'s.
fn change_attribute<'h>(vm: &mut Vm<'h>, this: &Obj<'h>, name: &Obj<'h>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
    let slot = if value.is_some() { TypeSlot::SetAttr } else { TypeSlot::DelAttr };
    if !vm.inherits_slot(vm.class(vm.type_of(this).nearest_native()).get(vm), slot, Builtin::Object) {
        return Err(vm.type_error(format!("can't apply this {} to {} object", slot.name(), vm.type_name(this))));
    }
    vm.generic_setattr(this, vm.attribute_name(name)?, value)
}

/// Checks that instances of the two classes are laid out alike, so that one may stand for the other.
pub(super) fn check_same_layout<'h>(vm: &Vm<'h>, old: &Type<'h>, new: &Type<'h>, attribute: &str) -> Res<'h, ()> {
    let describe = |class: &Type<'h>| {
        let slots = class
            .base_chain()
            .filter_map(|class| class.slot_names().view::<Tuple>())
            .flat_map(|names| names.items().iter());
        let builtin = solid_base(vm.class(class.nearest_native()).get(vm)).value();
        let slots: Vec<_> = slots.map(|name| name.expect::<Str>().as_bytes().to_vec()).collect();
        (builtin, class.basic_words(), class.dict_word.get(), class.has(TypeFlags::WEAKREFABLE), slots)
    };
    // CPython frees the instances of these types in one way, and those of every class in another.
    let is_atomic = |class: &Type<'h>| {
        use Builtin::{ByteArray, Bytes, Complex, Float, Int, Object, Str};
        !class.is_heap_type()
            && matches!(class.nearest_builtin(), Some(Object | Int | Float | Complex | Str | Bytes | ByteArray))
    };
    // The classes that last added to the two layouts must be one, or have one base.
    let origin = |class: &Type<'h>| {
        let is_alike = |base: &&Type<'h>| is_atomic(base) == is_atomic(class) && describe(base) == describe(class);
        class.base_chain().find(|base| !is_alike(base)).map(Type::value)
    };
    let difference = if is_atomic(old) != is_atomic(new) {
        "deallocator"
    } else if describe(old) != describe(new) || origin(old) != origin(new) {
        "object layout"
    } else {
        return Ok(());
    };
    Err(vm.type_error(format!(
        "{attribute} assignment: '{}' {difference} differs from '{}'",
        new.display_name(),
        old.display_name()
    )))
}

#[natives(METHODS)]
impl<'h> Instance<'h> {
    #[slot]
    fn __new__(vm: &mut Vm<'h>, cls: &Obj<'h, Type<'h>>, args: Args<'_, 'h>) -> Res<'h> {
        let class = cls.get(vm);
        if !args.is_empty() && !vm.inherits_slot(class, TypeSlot::New, Builtin::Object) {
            return Err(vm.type_error("object.__new__() takes exactly one argument (the type to instantiate)"));
        }
        if !args.is_empty() && vm.inherits_slot(class, TypeSlot::Init, Builtin::Object) {
            return Err(vm.type_error(format!("{}() takes no arguments", class.display_name())));
        }
        if class.has(TypeFlags::ABSTRACT) {
            let methods = vm.get_attr(cls, vm.name("__abstractmethods__"))?;
            let mut names = vm.collect(&methods)?.iter().map(|name| vm.to_string(name)).collect::<Res<'h, Vec<_>>>()?;
            names.sort();
            let (class, plural, names) =
                (cls.get(vm).display_name(), if names.len() > 1 { "s" } else { "" }, names.join("', '"));
            return Err(vm.type_error(format!("Can't instantiate abstract class {class} without an implementation for abstract method{plural} '{names}'")));
        }
        vm.instantiate::<Instance>(cls, 0).map(Handle::erase)
    }

    #[slot]
    fn __init__(vm: &Vm<'h>, this: &Obj<'h>, args: Args<'_, 'h>) -> Res<'h, ()> {
        let class = vm.type_of(this);
        let owner = match args.is_empty() {
            false if !vm.inherits_slot(class, TypeSlot::Init, Builtin::Object) => "object".into(),
            false if vm.inherits_slot(class, TypeSlot::New, Builtin::Object) => class.display_name(),
            _ => return Ok(()),
        };
        Err(vm.type_error(format!("{owner}.__init__() takes exactly one argument (the instance to initialize)")))
    }

    #[slot]
    fn __repr__(vm: &Vm<'h>, this: &Obj<'h>) -> String {
        vm.default_repr(this)
    }

    #[slot]
    fn __str__(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h, Handle<'h, Str<'h>>> {
        vm.repr(this)
    }

    #[slot]
    fn __hash__(vm: &Vm<'h>, this: &Obj<'h>) -> i64 {
        vm.identity_hash(this)
    }

    #[slot]
    fn __getattribute__(vm: &mut Vm<'h>, this: &Obj<'h>, name: &Obj<'h>) -> Res<'h> {
        let name = vm.attribute_name(name)?;
        vm.generic_getattr(this, name)?.ok_or_else(|| vm.no_attribute(this, name))
    }

    #[slot]
    fn __setattr__(vm: &mut Vm<'h>, this: &Obj<'h>, name: &Obj<'h>, value: &Obj<'h>) -> Res<'h, ()> {
        change_attribute(vm, this, name, Some(value))
    }

    #[slot]
    fn __delattr__(vm: &mut Vm<'h>, this: &Obj<'h>, name: &Obj<'h>) -> Res<'h, ()> {
        change_attribute(vm, this, name, None)
    }

    #[slot]
    fn __eq__(_vm: &Vm<'h>, this: &Obj<'h>, other: &Obj<'h>) -> Answer<bool> {
        Answer(this.same(other).then_some(true))
    }

    #[slot]
    fn __ne__(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h, Answer<bool>> {
        let equal = vm.try_binary(TypeSlot::Eq, this, other)?.filter(|answer| !vm.is_not_implemented(answer));
        equal.map(|equal| vm.is_true(&equal).map(|equal| !equal)).transpose().map(Answer)
    }

    #[slot]
    fn __lt__(vm: &Vm<'h>, _this: &Obj<'h>, _other: &Obj<'h>) -> &'h Obj<'h> {
        vm.not_implemented
    }

    #[slot]
    fn __le__(vm: &Vm<'h>, _this: &Obj<'h>, _other: &Obj<'h>) -> &'h Obj<'h> {
        vm.not_implemented
    }

    #[slot]
    fn __gt__(vm: &Vm<'h>, _this: &Obj<'h>, _other: &Obj<'h>) -> &'h Obj<'h> {
        vm.not_implemented
    }

    #[slot]
    fn __ge__(vm: &Vm<'h>, _this: &Obj<'h>, _other: &Obj<'h>) -> &'h Obj<'h> {
        vm.not_implemented
    }

    #[getter]
    fn __class__(vm: &Vm<'h>, this: &Obj<'h>) -> Handle<'h, Type<'h>> {
        vm.class_of(this)
    }

    #[setter]
    #[name = "__class__"]
    fn set_class(vm: &Vm<'h>, this: &Obj<'h>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        let value = value.ok_or_else(|| vm.type_error("can't delete __class__ attribute"))?;
        let complaint = || format!("__class__ must be set to a class, not '{}' object", vm.type_name(value));
        let (old, new) = (vm.type_of(this), value.view::<Type>(vm).ok_or_else(|| vm.type_error(complaint()))?);
        let are_modules = this.is::<Module>() && new.nearest_builtin() == Some(Builtin::Module);
        if !are_modules && (old.has(TypeFlags::IMMUTABLE) || new.has(TypeFlags::IMMUTABLE)) {
            return Err(vm.type_error("__class__ assignment only supported for mutable types or ModuleType subclasses"));
        }
        check_same_layout(vm, old, new, "__class__")?;
        // The names of inline attributes stay with the old class.
        vm.instance_dict(this.peek(vm))?;
        vm.set_class(this.peek(vm), new);
        vm.arm_finalizer(this);
        Ok(())
    }

    /// Called when a class is subclassed. This one does nothing.
    #[classmethod]
    fn __init_subclass__(vm: &Vm<'h>, cls: &Type<'h>, args: Args<'_, 'h>) -> Res<'h, ()> {
        let problem = if args.has_keywords() {
            "no keyword arguments".into()
        } else {
            format!("no arguments ({} given)", args.values.len())
        };
        if args.is_empty() {
            Ok(())
        } else {
            Err(vm.type_error(format!("{}.__init_subclass__() takes {problem}", cls.qualname().expect::<Str>())))
        }
    }

    /// Lets an abstract class decide `issubclass`. This one leaves it to the usual rules.
    #[classmethod]
    fn __subclasshook__(vm: &Vm<'h>, _cls: &Obj<'h>, _subclass: &Obj<'h>) -> &'h Obj<'h> {
        vm.not_implemented
    }

    fn __format__(vm: &mut Vm<'h>, this: &Obj<'h>, spec: &Obj<'h, Str<'h>>) -> Res<'h, Handle<'h, Str<'h>>> {
        if !spec.get(vm).is_empty() {
            return Err(vm.type_error(format!("unsupported format string passed to {}.__format__", vm.type_name(this))));
        }
        vm.str(this)
    }

    /// The bytes that the object takes in the heap, with the parts that only it can reach.
    fn __sizeof__(vm: &Vm<'h>, this: &Obj<'h>) -> usize {
        let parts = vm.referents(this.peek(vm)).into_iter().filter(|part| part.class_word().filled().is_none());
        this.peek(vm).size().max(8) + parts.map(Ref::size).sum::<usize>()
    }

    fn __dir__(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        let own = vm.get_optional_attr(this, vm.names.dict)?;
        let class = vm.get_optional_attr(this, vm.names.class)?;
        let names = own.and_then(|own| own.view::<Dict>(vm)).map_or_else(|| vm.new_dict(), |own| own.copy(vm))?;
        super::class::list_attributes(vm, &names, class.as_deref().and_then(Obj::cast))
    }

    fn __reduce__(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        vm.call_library("copyreg", "_reduce_ex", &[this, &Handle::small(0)])
    }

    fn __reduce_ex__(vm: &mut Vm<'h>, this: &Obj<'h>, protocol: i32) -> Res<'h> {
        match reduce::inherits(vm, this, "__reduce__") {
            false => vm.call_method(this, "__reduce__", &[]),
            true if protocol < 2 => vm.call_library("copyreg", "_reduce_ex", &[this, &Handle::small(protocol)]),
            true => reduce::reduce_to_new(vm, this),
        }
    }

    fn __getstate__(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        reduce::default_state(vm, this)
    }
}
