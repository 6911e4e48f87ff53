//! The common steps, on four users and their friends.
//!
//!     cargo run --example tour

use std::collections::HashSet;
use std::fmt::Debug;
use streamflow::Error;
use streamflow::prelude::*;

struct User {
    name: &'static str,
    city: &'static str,
    age: u32,
    friends: &'static [&'static str],
    /// In epoch milliseconds.
    joined: i64,
}

static USERS: [User; 4] = [
    User { name: "ada", city: "oslo", age: 36, friends: &["bo", "cy"], joined: 1_000 },
    User { name: "bo", city: "rome", age: 17, friends: &["ada"], joined: 20_000 },
    User { name: "cy", city: "oslo", age: 52, friends: &["ada", "di"], joined: 45_000 },
    User { name: "di", city: "oslo", age: 29, friends: &[], joined: 130_000 },
];

/// A user's name, and when they posted.
static POSTS: [(&str, i64); 3] = [("ada", 5_000), ("ada", 50_000), ("cy", 200_000)];

fn main() -> Result<(), Error> {
    one_record_at_a_time()?;
    by_key()?;
    in_windows()?;
    two_streams()
}

/// Prints one line: the step, and what a chain that ends in it collects.
macro_rules! show {
    ($step:literal, $($chain:tt)+) => {
        print_row($step, &pipeline! { $($chain)+.collect() }.run()?)
    };
}

fn print_row(step: &str, records: &[impl Debug]) {
    println!("{step:<15}{records:?}");
}

fn one_record_at_a_time() -> Result<(), Error> {
    show!("map", source(&USERS).map(|user| user.name));
    show!("filter", source(&USERS).filter(|user| user.age < 18).map(|user| user.name));
    show!("filter_map", source(&USERS).filter_map(|user| user.friends.first()));
    show!("flat_map", source(&USERS).flat_map(|user| user.friends));
    show!("try_map", source(&USERS).try_map(|user| u8::try_from(user.age)));
    show!("project", source(&USERS).project(name, age));
    show!("inspect", source(&USERS).inspect(|user| assert!(user.age > 0)).project(name));

    let (adults, minors) = pipeline!({
        let (adults, minors) = source(&USERS).partition(|user| user.age >= 18);
        (adults.map(|user| user.name).collect(), minors.map(|user| user.name).collect())
    })
    .run()?;
    print_row("partition", &[adults, minors]);

    let (friendships, loners) = pipeline!({
        let (friendships, loners) = source(&USERS).flat_map(|user, out| match user.friends {
            [] => out.side(user.name),
            friends => friends.iter().for_each(|friend| out.emit((user.name, *friend))),
        });
        (friendships.collect(), loners.collect())
    })
    .run()?;
    print_row("out.emit", &friendships);
    print_row("out.side", &loners);
    Ok(())
}

fn by_key() -> Result<(), Error> {
    show!("count", source(&USERS).key_by(|user| user.city).count());
    show!("sum", source(&USERS).project(city, age).key_by(|pair| pair.0).sum(1));
    show!("max_by", source(&USERS).key_by(|user| user.city).max_by(age).project(name));
    show!("reduce", source(&USERS).map(|user| user.age).key_by(|age| age % 2).reduce(u32::min));
    show!("distinct", source(&USERS).key_by(|user| user.city).distinct().project(city));
    show!("mean", source(&USERS).key_by(|user| user.city).at_end().mean(|user| user.age));
    show!("fold", source(&USERS).at_end().fold(String::new(), |initials, user| initials + &user.name[..1]));
    show!("top", source(&USERS).project(name, age).at_end().top(2, |pair| pair.1));
    show!(
        "aggregate",
        source(&USERS).at_end().aggregate((count(), min(|user| user.age), max(|user| user.age)))
    );
    show!(
        "map_with_state",
        source(&USERS)
            .key_by(|user| user.city)
            .map_with_state(None, |previous, user| (user.name, previous.replace(user.name)))
    );
    show!(
        "process",
        source(&USERS)
            .event_time(|user| user.joined)
            .key_by(|user| user.city)
            .process(Vec::new(), |names, user, ctx| {
                names.push(user.name);
                ctx.set_timer(Timestamp::from_millis(200_000));
            })
            .on_timer(|names, _, ctx| ctx.emit(names.join("+")))
    );
    Ok(())
}

fn in_windows() -> Result<(), Error> {
    let (tumbled, slid, sessions, pairs, everyone) = pipeline!({
        let users = source(&USERS).event_time(|user| user.joined).watermark(secs(5), Late::Fail);
        let cities = users.key_by(|user| user.city);
        (
            cities.window(tumbling(minutes(1))).count().project(key, value).collect(),
            cities.window(sliding(minutes(2), minutes(1))).max(|user| user.age).project(key, value).collect(),
            cities.window(session(minutes(1))).count().project(key, value).collect(),
            cities.window(count_window(2)).sum(|user| user.age).collect(),
            users.window_all(tumbling(minutes(1))).apply(|_, users, out| out.emit(users.len())).collect(),
        )
    })
    .run()?;
    print_row("tumbling", &tumbled);
    print_row("sliding", &slid);
    print_row("session", &sessions);
    print_row("count_window", &pairs);
    print_row("window_all", &everyone);

    show!(
        "trigger",
        source(&USERS)
            .window_all(global())
            .trigger(count_trigger(1))
            .evictor(count_evictor(2))
            .sum(|user| user.age)
    );
    Ok(())
}

fn two_streams() -> Result<(), Error> {
    let (names, joined, in_a_minute, soon, silent, grouped, either) = pipeline!({
        let users = source(&USERS).event_time(|user| user.joined).key_by(|user| user.name);
        let posts = source(&POSTS).event_time(|post| post.1).key_by(|post| post.0);
        (
            users.project(name).union(posts.project(0)).at_end().count().collect(),
            users.join(posts, |user, post| (user.city, post.1)).collect(),
            users.join(posts).window(tumbling(minutes(1))).apply(|user, post| (user.name, post.1)).collect(),
            users.interval_join(posts, secs(0), secs(10), |user, post| (user.name, post.1)).collect(),
            users.left_join(posts, |user, post| (user.name, post.is_some())).collect(),
            users
                .co_group(posts)
                .window(tumbling(minutes(5)))
                .apply(|name, _, _, posts, out| out.emit((name.clone(), posts.len())))
                .collect(),
            users.connect(posts).map(|user| user.joined, |post| post.1).at_end().max(|time| *time).collect(),
        )
    })
    .run()?;
    print_row("union", &names);
    print_row("join", &joined);
    print_row("window join", &in_a_minute);
    print_row("interval_join", &soon);
    print_row("left_join", &silent);
    print_row("co_group", &grouped);
    print_row("connect", &either);

    let unblocked = pipeline!({
        let blocked = source(["bo"]).broadcast(HashSet::new(), |all, name| _ = all.insert(name)).preload();
        source(&USERS)
            .connect(blocked)
            .process((), |_, user, ctx| {
                if !ctx.broadcast().contains(user.name) {
                    ctx.emit(user.name);
                }
            })
            .collect()
    })
    .run()?;
    print_row("broadcast", &unblocked);
    Ok(())
}
