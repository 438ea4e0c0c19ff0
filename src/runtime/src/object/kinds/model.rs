//! The types of the object model.

macro_rules! model {
    ($next:ident $($later:ident)* { $($earlier:tt)* }) => {
        $next! { $($later)* {
            $($earlier)*
            Object => object::OBJECT,
            Type => class::TYPE,
            NoneType => singletons::NONE,
            NotImplementedType => singletons::NOT_IMPLEMENTED,
            EllipsisType => singletons::ELLIPSIS,
            Function => function::FUNCTION,
            Code => code::CODE,
            Cell => function::CELL,
            Method => function::METHOD,
            NativeFunction => descriptors::BUILTIN_FUNCTION,
            MethodWrapper => descriptors::METHOD_WRAPPER,
            NativeDescriptor => descriptors::METHOD_DESCRIPTOR,
            ClassMethodDescriptor => descriptors::CLASSMETHOD_DESCRIPTOR,
            WrapperDescriptor => descriptors::WRAPPER_DESCRIPTOR,
            GetSetDescriptor => descriptors::GETSET_DESCRIPTOR,
            Member => descriptors::MEMBER_DESCRIPTOR,
            Property => property::PROPERTY,
            StaticMethod => property::STATICMETHOD,
            ClassMethod => property::CLASSMETHOD,
            Super => superclass::SUPER,
            GenericAlias => alias::GENERIC_ALIAS,
            GenericAliasIterator => alias::ALIAS_ITERATOR,
            Union => alias::union::UNION,
            Module => module::MODULE,
            Frame => frame::FRAME,
            FrameLocals => frame_locals::FRAME_LOCALS,
            Traceback => frame::TRACEBACK,
            Generator => generator::GENERATOR,
            Coroutine => generator::COROUTINE,
            AsyncGenerator => async_generator::ASYNC_GENERATOR,
            CoroutineWrapper => generator::COROUTINE_WRAPPER,
            AsyncStep => async_generator::ASEND,
            AsyncThrow => async_generator::ATHROW,
            WeakRef => weakref::REFERENCE,
            WeakProxy => weakref::PROXY,
            CallableWeakProxy => weakref::CALLABLE_PROXY,
        } }
    };
}
