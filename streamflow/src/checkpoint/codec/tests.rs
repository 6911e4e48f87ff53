use super::{Decoder, Encoder, MAX_DEPTH};
use crate::time::Timestamp;
use fastrand::Rng;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::ffi::CString;
use std::fmt::Debug;
use std::net::IpAddr;

fn encode(value: &impl Serialize) -> Vec<u8> {
    let mut encoder = Encoder::new();
    encoder.put(value).unwrap();
    encoder.into_bytes()
}

fn read_as<T: DeserializeOwned>(value: impl Serialize) -> Result<T, String> {
    Decoder::new(&encode(&value)).take().map_err(|error| error.to_string())
}

/// The first copy is skipped, so the second needs names that were given in a skipped value.
#[track_caller]
fn round_trips<T: Serialize + DeserializeOwned + PartialEq + Debug>(value: T) {
    assert_eq!(read_as::<T>(&value).as_ref(), Ok(&value));
    let mut encoder = Encoder::new();
    encoder.put(&value).and_then(|()| encoder.put(&value)).unwrap();
    let bytes = encoder.into_bytes();
    let mut decoder = Decoder::new(&bytes);
    decoder.take::<IgnoredAny>().unwrap();
    assert_eq!(decoder.take::<T>().unwrap(), value);
    assert!(decoder.is_empty());
}

macro_rules! types {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        $item
    )*};
}

types! {
    enum Tree {
        Leaf,
        Number(i64),
        Text(String, char),
        Bytes(CString),
        Address(IpAddr),
        Time(Timestamp),
        Maybe(Option<Option<()>>),
        List(Vec<Tree>),
        Map(BTreeMap<(u8, Option<bool>), Tree>),
        Fields {
            #[serde(default, skip_serializing_if = "Option::is_none")]
            child: Option<Box<Tree>>,
            json: Value,
        },
        Internal(Box<Internal>),
        Adjacent(Box<Adjacent>),
        Untagged(Box<Untagged>),
        Flattened(Box<Flattened>),
    }

    #[serde(tag = "kind")]
    enum Internal { Empty, Full { tree: Tree } }

    #[serde(tag = "kind", content = "content")]
    enum Adjacent { Empty, One(Tree), Two(Tree, u8), Named { tree: Tree } }

    #[serde(untagged)]
    enum Untagged { Address(IpAddr), Pair(Tree, Option<u8>), Named { tree: Tree } }

    struct Flattened {
        id: u64,
        #[serde(flatten)]
        rest: BTreeMap<String, Tree>,
    }
}

fn random_tree(random: &mut Rng, depth: u32) -> Tree {
    let number = random.i64(..) >> random.u32(..64);
    let address = IpAddr::from(random.u128(..).to_le_bytes());
    let text: String = (0..random.usize(..40)).map(|_| random.char('\u{1}'..)).collect();
    let (kind, form) = (random.u32(..if depth == 0 { 7 } else { 20 }), random.usize(..12));
    let mut child = || random_tree(random, depth - 1);
    match kind {
        0 => Tree::Leaf,
        1 => Tree::Number(number),
        2 => Tree::Text(text, '\u{10ffff}'),
        3 => Tree::Bytes(CString::new(text).unwrap()),
        4 => Tree::Address(address),
        5 => Tree::Time(Timestamp::from_millis(number)),
        6 => Tree::Maybe([None, Some(None), Some(Some(()))][form % 3]),
        7 => Tree::List((0..form % 4).map(|_| child()).collect()),
        8 => Tree::Map((0..form as u8 % 3).map(|key| ((key, Some(true)), child())).collect()),
        9 => Tree::Fields {
            child: (form < 6).then(|| child().into()),
            json: json!({ text: [number, u64::MAX, 0.5, null, {}] }),
        },
        10 => Tree::Internal(Internal::Empty.into()),
        11 => Tree::Internal(Internal::Full { tree: child() }.into()),
        12 => Tree::Adjacent(Adjacent::Empty.into()),
        13 => Tree::Adjacent(Adjacent::One(child()).into()),
        14 => Tree::Adjacent(Adjacent::Two(child(), 200).into()),
        15 => Tree::Adjacent(Adjacent::Named { tree: child() }.into()),
        16 => Tree::Untagged(Untagged::Address(address).into()),
        17 => Tree::Untagged(Untagged::Pair(child(), None).into()),
        18 => Tree::Untagged(Untagged::Named { tree: child() }.into()),
        _ => Tree::Flattened(Flattened { id: number as u64, rest: [(text, child())].into() }.into()),
    }
}

#[test]
fn every_shape_round_trips_inside_every_other() {
    let mut random = Rng::with_seed(1);
    round_trips((0..3000).map(|_| random_tree(&mut random, 4)).collect::<Vec<_>>());
    round_trips([None, Some(Value::Null)]);
}

#[test]
fn numbers_round_trip_to_the_bit() {
    for bits in (0..128).flat_map(|shift| [1 << shift, u128::MAX >> shift, !(u128::MAX >> shift)]) {
        round_trips((bits, bits as u64, bits as u32, bits as u16, bits as u8));
        round_trips((bits as i128, bits as i64, bits as i32, bits as i16, bits as i8));
        round_trips(Timestamp::from_millis(bits as i64));
    }
    for bits in [0x7ff0_0000_7f80_0001, 0xfff8_0000_ffc0_0123, 1 << 63, 1 << 31] {
        assert_eq!(read_as(f64::from_bits(bits)).map(f64::to_bits), Ok(bits));
        assert_eq!(read_as(f32::from_bits(bits as u32)).map(f32::to_bits), Ok(bits as u32));
    }
}

#[test]
fn the_bytes_are_as_documented() {
    types! { struct Bid { id: u32, at: Option<Timestamp> } }
    let bids = [Bid { id: 7, at: None }, Bid { id: 300, at: Some(Timestamp::from_millis(-2)) }];
    let expected = b"\xf9\xfa\xfe\xa2id\x07\xfe\xa2at\xf7\xfb\xfa\xc0\x61\x2c\x01\xc1\xf8\x73\xfb\xfb";
    assert_eq!(encode(&bids), expected);
}

#[test]
fn names_are_written_once() {
    let row = Flattened { id: 1, rest: [("extra".into(), Tree::Leaf)].into() };
    let bytes = encode(&vec![row; 10]);
    for name in ["id", "extra", "Leaf"] {
        assert_eq!(bytes.windows(name.len()).filter(|window| *window == name.as_bytes()).count(), 1);
    }
}

#[test]
fn values_survive_changes_to_their_type() {
    types! {
        enum OldSide { Buy, Sell(u8) }
        enum NewSide { Hold, Sell(i64), Buy }
        struct Old { gone: Tree, count: u8, sides: Vec<OldSide>, plain: f32, time: Option<Timestamp> }
        struct New {
            time: Timestamp,
            added: Option<u8>,
            #[serde(default)]
            defaulted: u8,
            plain: Option<f64>,
            sides: Vec<NewSide>,
            count: u128,
        }
    }
    let (time, sides) = (Timestamp::from_millis(5), vec![OldSide::Buy, OldSide::Sell(3)]);
    let old = Old { gone: Tree::Number(1), count: 200, sides, plain: 0.5, time: Some(time) };
    let sides = vec![NewSide::Buy, NewSide::Sell(3)];
    assert_eq!(
        read_as(old),
        Ok(New { time, added: None, defaulted: 0, plain: Some(0.5), sides, count: 200 })
    );
    assert_eq!(read_as(Some(Some(7))), Ok(7));
}

#[test]
fn what_does_not_fit_is_an_error_that_names_the_field() {
    types! {
        struct Field<T> { field: T }
        enum Gone { Gone }
    }
    #[track_caller]
    fn is_refused<T: DeserializeOwned + Debug>(field: impl Serialize) {
        let error = read_as::<Vec<Field<T>>>([Field { field }]).unwrap_err();
        assert!(error.starts_with("at `[0].field"), "{error}");
    }
    is_refused::<u8>(256);
    is_refused::<u64>(-1);
    is_refused::<i128>(u128::MAX);
    is_refused::<u64>(1.0);
    is_refused::<f64>(u64::MAX);
    is_refused::<f32>(0.1_f64);
    is_refused::<u8>(None::<u8>);
    is_refused::<Option<u8>>(());
    is_refused::<(u8, u8)>((1, 2, 3));
    is_refused::<(u8, u8)>([1]);
    is_refused::<Field<u8>>([1]);
    is_refused::<Field<u8>>(BTreeMap::from([(0, 1)]));
    is_refused::<Field<u8>>(json!({}));
    is_refused::<Tree>(Gone::Gone);
    is_refused::<Tree>(0);
    is_refused::<BTreeMap<String, i64>>(Tree::Number(1));
}

#[test]
fn a_failure_leaves_the_encoder_and_the_decoder_as_they_were() {
    let mut encoder = Encoder::new();
    let too_deep = (0..MAX_DEPTH).fold(Tree::Leaf, |tree, _| Tree::List(vec![tree]));
    assert!(encoder.put(&too_deep).is_err());
    let trees = [Tree::List(vec![Tree::Leaf]), Tree::Number(1), Tree::Number(2)];
    trees.iter().for_each(|tree| encoder.put(tree).unwrap());
    let bytes = encoder.into_bytes();
    let mut decoder = Decoder::new(&bytes);
    for tree in trees {
        assert!(decoder.take::<u8>().is_err());
        assert_eq!(decoder.take::<Tree>().unwrap(), tree);
    }
}

#[test]
fn whatever_nesting_can_be_written_can_be_read() {
    let deepest = (0..MAX_DEPTH).fold(Value::Null, |value, _| Value::from_iter([("key", value)]));
    let error = Encoder::new().put(&[&deepest]).unwrap_err().to_string();
    assert!(error.contains("nested more than 256 deep"), "{error}");
    round_trips(deepest);
    round_trips((0..MAX_DEPTH / 2).fold(Tree::Leaf, |tree, _| Tree::List(vec![tree])));
}

#[test]
fn damage_gives_errors_and_never_a_crash() {
    types! { struct Endless(Option<Box<Endless>>); }
    assert!(read_as::<Endless>(1).is_err());
    for unit in [&b"\xf8"[..], b"\xf9", b"\xfa", b"\xfd\xa0", b"\xf6\x67\xff\xff\xff\xff\xff\xff\xff\x7f"] {
        let bytes = unit.repeat(100_000);
        assert!(Decoder::new(&bytes).take::<Value>().is_err());
        assert!(Decoder::new(&bytes).take::<IgnoredAny>().is_err());
    }
    let mut random = Rng::with_seed(2);
    for _ in 0..5000 {
        let mut bytes = encode(&random_tree(&mut random, 3));
        let place = random.usize(..bytes.len());
        assert!(Decoder::new(&bytes[..place]).take::<Tree>().is_err());
        bytes[place] = random.u8(..);
        let _ = Decoder::new(&bytes).take::<Tree>();
    }
}
