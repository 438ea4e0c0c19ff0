//! Containers and iterators, with the types of the system modules.

macro_rules! containers {
    ($next:ident $($later:ident)* { $($earlier:tt)* }) => {
        $next! { $($later)* {
            $($earlier)*
            Tuple => tuple::TUPLE,
            List => list::LIST,
            Dict => dict::DICT,
            MappingProxy => mapping_proxy::MAPPING_PROXY,
            Set => set::SET,
            FrozenSet => set::FROZENSET,
            Range => range::RANGE,
            Slice => slice::SLICE,
            Cursor => iterators::SEQUENCE_ITERATOR,
        } }
    };
}
