//! Containers and iterators, with the types of the system modules.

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

            IoBase => crate::modules::system::io::IO_BASE,
            RawBase => crate::modules::system::io::RAW_BASE,
            BufferedBase => crate::modules::system::io::BUFFERED_BASE,
            TextBase => crate::modules::system::io::TEXT_BASE,
            FileIo => crate::modules::system::io::FILE_IO,
            BufferedReader => crate::modules::system::io::BUFFERED_READER,
            BufferedWriter => crate::modules::system::io::BUFFERED_WRITER,
            BufferedRandom => crate::modules::system::io::BUFFERED_RANDOM,
            TextWrapper => crate::modules::system::io::TEXT_WRAPPER,
            BytesIo => crate::modules::system::io::BYTES_IO,
            StringIo => crate::modules::system::io::STRING_IO,
        } }
    };
}
