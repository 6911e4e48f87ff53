//! The calls of librdkafka that `rdkafka` does not wrap: reading and sending by the batch, with no allocation.
//! Reading by the batch is 1.7 times as fast as polling.
//!
//! librdkafka wants messages and queues destroyed before their topic, and topics before their client. Each
//! type here holds what it must not outlive, in its last field.
#![allow(unsafe_code)]

use crate::source::bell::Bell;
use arrayvec::ArrayVec;
use rdkafka::bindings as c;
use rdkafka::client::{Client, ClientContext};
use rdkafka::error::RDKafkaErrorCode as Code;
use std::collections::VecDeque;
use std::ffi::{CStr, CString, c_void};
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

/// How many messages leave librdkafka's queue at a time.
const REFILL: usize = 256;
/// How many enter it at a time.
pub(super) const MAX_PRODUCED: usize = 256;

/// A consumer or a producer.
pub(super) trait Owner: Send + Sync + 'static {
    fn client(&self) -> &Client<impl ClientContext>;

    /// Whether a log line, an error or a delivery report waits to be polled.
    fn has_events(&self) -> bool {
        // SAFETY: the client is alive, and the reference to its queue is released once.
        unsafe {
            let events = c::rd_kafka_queue_get_main(self.client().native_ptr());
            let length = c::rd_kafka_queue_length(events);
            c::rd_kafka_queue_destroy(events);
            length > 0
        }
    }

    /// Sends without lingering, and says whether every message was dealt with in time.
    fn flush_for(&self, time: Duration) -> bool {
        // SAFETY: the client is alive.
        let outcome = unsafe { c::rd_kafka_flush(self.client().native_ptr(), time.as_millis() as i32) };
        Code::from(outcome) == Code::NoError
    }
}

fn last_error() -> Code {
    // SAFETY: it reads a thread-local.
    unsafe { c::rd_kafka_last_error() }.into()
}

/// # Safety
///
/// `start` is null, or points to `length` bytes that last for `'a`.
unsafe fn bytes<'a>(start: *const c_void, length: usize) -> Option<&'a [u8]> {
    // SAFETY: as the caller promises.
    (!start.is_null()).then(|| unsafe { std::slice::from_raw_parts(start.cast(), length) })
}

/// The opposite of [`bytes`].
#[inline]
fn span(bytes: Option<&[u8]>) -> (*mut c_void, usize) {
    bytes.map_or((ptr::null_mut(), 0), |bytes| (bytes.as_ptr().cast_mut().cast(), bytes.len()))
}

/// A client's handle on a topic.
pub(super) struct Handle {
    topic: NonNull<c::rd_kafka_topic_t>,
    client: *mut c::rd_kafka_t,
    pub(super) name: String,
    _owner: Arc<dyn Send + Sync>,
}

// SAFETY: librdkafka's topics and clients may be used from any thread.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

impl Handle {
    pub(super) fn new(owner: &Arc<impl Owner>, name: &str) -> Result<Self, Code> {
        let (client, text) =
            (owner.client().native_ptr(), CString::new(name).map_err(|_| Code::InvalidTopic)?);
        // SAFETY: the client is alive, and copies the name.
        let topic = NonNull::new(unsafe { c::rd_kafka_topic_new(client, text.as_ptr(), ptr::null_mut()) });
        Ok(Self {
            topic: topic.ok_or_else(last_error)?,
            client,
            name: name.to_owned(),
            _owner: owner.clone(),
        })
    }

    /// Queues a copy of a message. Without a `partition` its key picks one, and a `timestamp` of 0 is now.
    #[inline]
    pub(super) fn produce<'a>(
        &self,
        partition: Option<i32>,
        timestamp: i64,
        [key, value]: [Option<&[u8]>; 2],
        headers: impl ExactSizeIterator<Item = (&'a [u8], Option<&'a [u8]>)>,
    ) -> Result<(), Code> {
        use c::rd_kafka_vtype_t::*;
        use c::{rd_kafka_vu_s__bindgen_ty_1 as Value, rd_kafka_vu_t as Argument};
        let memory = |bytes: Option<&[u8]>| {
            let (ptr, size) = span(bytes);
            c::rd_kafka_vu_s__bindgen_ty_1__bindgen_ty_1 { ptr, size }
        };
        // SAFETY: each argument has the member that its type calls for. librdkafka copies every byte that
        // they point to, and takes over the list of headers only if it takes the message.
        unsafe {
            let list =
                if headers.len() == 0 { ptr::null_mut() } else { c::rd_kafka_headers_new(headers.len()) };
            for (name, value) in headers.filter(|_| !list.is_null()) {
                let (name_size, value) = (name.len() as isize, memory(value));
                c::rd_kafka_header_add(list, name.as_ptr().cast(), name_size, value.ptr, value.size as isize);
            }
            let arguments = [
                Argument { vtype: RD_KAFKA_VTYPE_RKT, u: Value { rkt: self.topic.as_ptr() } },
                Argument { vtype: RD_KAFKA_VTYPE_PARTITION, u: Value { i32_: partition.unwrap_or(-1) } },
                Argument { vtype: RD_KAFKA_VTYPE_MSGFLAGS, u: Value { i: c::RD_KAFKA_MSG_F_COPY } },
                Argument { vtype: RD_KAFKA_VTYPE_TIMESTAMP, u: Value { i64_: timestamp } },
                Argument { vtype: RD_KAFKA_VTYPE_KEY, u: Value { mem: memory(key) } },
                Argument { vtype: RD_KAFKA_VTYPE_VALUE, u: Value { mem: memory(value) } },
                Argument { vtype: RD_KAFKA_VTYPE_HEADERS, u: Value { headers: list } },
            ];
            let error = c::rd_kafka_produceva(self.client, arguments.as_ptr(), arguments.len());
            if error.is_null() {
                return Ok(());
            }
            let code = c::rd_kafka_error_code(error);
            c::rd_kafka_error_destroy(error);
            if !list.is_null() {
                c::rd_kafka_headers_destroy(list);
            }
            Err(code.into())
        }
    }

    /// Queues copies of these keys and values, which takes fewer locks than one by one. A refusal says how many
    /// came before it. If that is for a full queue, no later one has been taken.
    pub(super) fn produce_all(&self, messages: &[[Option<&[u8]>; 2]]) -> Result<(), (usize, Code)> {
        let message = |&[key, value]: &[Option<&[u8]>; 2]| {
            let ((key, key_len), (payload, len)) = (span(key), span(value));
            let (err, rkt) = (c::rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR_NO_ERROR, ptr::null_mut());
            c::rd_kafka_message_t {
                err,
                rkt,
                partition: -1,
                payload,
                len,
                key,
                key_len,
                offset: 0,
                _private: ptr::null_mut(),
            }
        };
        let mut all: ArrayVec<_, MAX_PRODUCED> = messages.iter().map(message).collect();
        let (topic, count) = (self.topic.as_ptr(), all.len() as i32);
        // SAFETY: the topic is alive, the count is right, and librdkafka copies every byte that is pointed to.
        let taken =
            unsafe { c::rd_kafka_produce_batch(topic, -1, c::RD_KAFKA_MSG_F_COPY, all.as_mut_ptr(), count) };
        if taken == count {
            return Ok(());
        }
        let mut codes = all.iter().map(|message| Code::from(message.err)).enumerate();
        Err(codes.find(|&(_, code)| code != Code::NoError).unwrap_or((0, Code::Fail)))
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: this is the one release of the reference that `new` took.
        unsafe { c::rd_kafka_topic_destroy(self.topic.as_ptr()) }
    }
}

/// A message of a partition, or an event that stands among them.
pub(super) struct Fetched {
    message: NonNull<c::rd_kafka_message_t>,
    /// Null until they have been parsed, and if there are none.
    headers: *mut c::rd_kafka_headers_t,
    pub(super) has_malformed_headers: bool,
}

// SAFETY: a message may be destroyed on any thread.
unsafe impl Send for Fetched {}
// SAFETY: only parsing its headers changes it, and that takes `&mut`.
unsafe impl Sync for Fetched {}

impl Fetched {
    #[inline]
    fn fields(&self) -> &c::rd_kafka_message_t {
        // SAFETY: the message is ours until it is dropped.
        unsafe { self.message.as_ref() }
    }

    #[inline]
    pub(super) fn is_event(&self) -> bool {
        self.fields().err != c::rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR_NO_ERROR
    }

    /// What kind of event it is. Its value then says more.
    pub(super) fn code(&self) -> Code {
        self.fields().err.into()
    }

    #[inline]
    pub(super) fn offset(&self) -> i64 {
        self.fields().offset
    }

    #[inline]
    pub(super) fn key(&self) -> Option<&[u8]> {
        // SAFETY: the message keeps its key alive.
        unsafe { bytes(self.fields().key, self.fields().key_len) }
    }

    #[inline]
    pub(super) fn value(&self) -> Option<&[u8]> {
        // SAFETY: the message keeps its value alive.
        unsafe { bytes(self.fields().payload, self.fields().len) }
    }

    #[inline]
    pub(super) fn timestamp(&self) -> i64 {
        // SAFETY: the message is alive, and the kind of timestamp need not be asked for.
        unsafe { c::rd_kafka_message_timestamp(self.message.as_ptr(), ptr::null_mut()) }
    }

    /// The name and value of a header, once they have been [parsed](Haul::parse_headers).
    pub(super) fn header(&self, index: usize) -> Option<(&[u8], Option<&[u8]>)> {
        let (headers, mut name, mut value, mut length) =
            (NonNull::new(self.headers)?, ptr::null(), ptr::null(), 0);
        // SAFETY: the message owns its headers, and the pointers are read only once they have been set.
        unsafe {
            let outcome =
                c::rd_kafka_header_get_all(headers.as_ptr(), index, &mut name, &mut value, &mut length);
            (Code::from(outcome) == Code::NoError)
                .then(|| (CStr::from_ptr(name).to_bytes(), bytes(value, length)))
        }
    }
}

impl Drop for Fetched {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the message is ours, and whatever holds it holds its client too.
        unsafe { c::rd_kafka_message_destroy(self.message.as_ptr()) }
    }
}

/// Messages of one partition, in order.
#[derive(Default)]
pub(super) struct Haul {
    messages: Vec<Fetched>,
    from: Option<(Arc<Handle>, i32)>,
}

impl Haul {
    #[inline]
    pub(super) fn messages(&self) -> &[Fetched] {
        &self.messages
    }

    pub(super) fn topic_and_partition(&self) -> (&str, i32) {
        self.from.as_ref().map_or(("", 0), |(handle, partition)| (&handle.name, *partition))
    }

    pub(super) fn clear(&mut self) {
        self.messages.clear();
    }

    pub(super) fn parse_headers(&mut self) {
        for fetched in &mut self.messages {
            // SAFETY: nothing else refers to the message, which sets the pointer only if it has headers.
            let outcome =
                unsafe { c::rd_kafka_message_headers(fetched.message.as_ptr(), &mut fetched.headers) };
            fetched.has_malformed_headers = !matches!(outcome.into(), Code::NoError | Code::NoEnt);
        }
    }
}

/// Tells a job that librdkafka has put something into a queue that was empty.
struct Signal {
    is_raised: AtomicBool,
    bell: Arc<Bell>,
}

/// # Safety
///
/// `signal` points to a live [`Signal`].
unsafe extern "C" fn raise(_: *mut c::rd_kafka_t, signal: *mut c_void) {
    // SAFETY: as the caller promises.
    let signal = unsafe { &*signal.cast::<Signal>() };
    signal.is_raised.store(true, SeqCst);
    signal.bell.ring();
}

/// Fetches one partition, until it is dropped. It fetches no further ahead than the client's `queued.*` limits.
pub(super) struct Queue {
    ready: VecDeque<Fetched>,
    queue: *mut c::rd_kafka_queue_t,
    signal: Arc<Signal>,
    partition: i32,
    handle: Arc<Handle>,
}

// SAFETY: librdkafka's queues may be used from any thread.
unsafe impl Send for Queue {}

impl Queue {
    pub(super) fn start(
        handle: &Arc<Handle>,
        partition: i32,
        offset: i64,
        bell: &Arc<Bell>,
    ) -> Result<Self, Code> {
        let signal = Arc::new(Signal { is_raised: AtomicBool::new(false), bell: Arc::clone(bell) });
        // SAFETY: the handle is alive, and `drop` ends the callback before the signal goes.
        unsafe {
            let queue = c::rd_kafka_queue_new(handle.client);
            c::rd_kafka_queue_cb_event_enable(queue, Some(raise), Arc::as_ptr(&signal).cast_mut().cast());
            let started =
                Self { ready: VecDeque::new(), queue, signal, partition, handle: Arc::clone(handle) };
            match c::rd_kafka_consume_start_queue(handle.topic.as_ptr(), partition, offset, queue) {
                0 => Ok(started),
                _ => Err(last_error()),
            }
        }
    }

    /// What comes next, if that has been fetched. If not, the bell rings when it has.
    #[inline]
    pub(super) fn peek(&mut self) -> Option<&Fetched> {
        if self.ready.is_empty() && self.signal.is_raised.load(SeqCst) {
            self.refill();
        }
        self.ready.front()
    }

    fn refill(&mut self) {
        self.signal.is_raised.store(false, SeqCst);
        let mut messages = [ptr::null_mut(); REFILL];
        // SAFETY: the queue is alive, and there is room for as many messages as are asked for.
        let count = unsafe { c::rd_kafka_consume_batch_queue(self.queue, 0, messages.as_mut_ptr(), REFILL) };
        let messages = &messages[..usize::try_from(count).unwrap_or(0)];
        let owned = messages.iter().filter_map(|&message| NonNull::new(message));
        self.ready.extend(owned.map(|message| Fetched {
            message,
            headers: ptr::null_mut(),
            has_malformed_headers: false,
        }));
        if messages.len() == REFILL {
            self.signal.is_raised.store(true, SeqCst);
        }
    }

    pub(super) fn skip(&mut self) {
        self.ready.pop_front();
    }

    /// Makes `haul` the messages that come next, for as long as they are `wanted` and no event comes between.
    #[inline]
    pub(super) fn take_while(&mut self, haul: &mut Haul, mut wanted: impl FnMut(&Fetched) -> bool) {
        haul.clear();
        haul.from = Some((Arc::clone(&self.handle), self.partition));
        while self.peek().is_some_and(|next| !next.is_event() && wanted(next)) {
            haul.messages.extend(self.ready.pop_front());
        }
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // SAFETY: the queue and the handle are alive. A callback runs under the lock that ending it takes.
        unsafe {
            c::rd_kafka_queue_cb_event_enable(self.queue, None, ptr::null_mut());
            c::rd_kafka_consume_stop(self.handle.topic.as_ptr(), self.partition);
            c::rd_kafka_queue_destroy(self.queue);
        }
    }
}
