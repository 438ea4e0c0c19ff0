//! Containers and iterators.

macro_rules! containers {
    ($next:ident $($later:ident)* { $($earlier:tt)* }) => {
        $next! { $($later)* {
            $($earlier)*
            Tuple => tuple::TUPLE,
            List => list::LIST,
            Dict => dict::DICT,
            DictKeys => dict::KEYS,
            DictValues => dict::VALUES,
            DictItems => dict::ITEMS,
            MappingProxy => mapping_proxy::MAPPING_PROXY,
            Set => set::SET,
            FrozenSet => set::FROZENSET,
            Range => range::RANGE,
            Slice => slice::SLICE,
            Namespace => namespace::NAMESPACE,
            Record => namespace::RECORD,
            TupleGetter => namespace::TUPLE_GETTER,

            Cursor => iterators::SEQUENCE_ITERATOR,
            TupleIterator => iterators::TUPLE_ITERATOR,
            ListIterator => iterators::LIST_ITERATOR,
            ListReverseIterator => iterators::LIST_REVERSE_ITERATOR,
            DictKeyIterator => dict::iterator_spec("dict_keyiterator"),
            DictValueIterator => dict::iterator_spec("dict_valueiterator"),
            DictItemIterator => dict::iterator_spec("dict_itemiterator"),
            DictReverseKeyIterator => dict::iterator_spec("dict_reversekeyiterator"),
            DictReverseValueIterator => dict::iterator_spec("dict_reversevalueiterator"),
            DictReverseItemIterator => dict::iterator_spec("dict_reverseitemiterator"),
            SetIterator => set::SET_ITERATOR,
            RangeIterator => range::RANGE_ITERATOR,
            LongRangeIterator => range::LONG_RANGE_ITERATOR,
            CallableIterator => iterators::CALLABLE_ITERATOR,
            Reversed => iterators::REVERSED,
            Enumerate => iterators::ENUMERATE,
            Zip => iterators::ZIP,
            Map => iterators::MAP,
            Filter => iterators::FILTER,
        } }
    };
}
