package queue

// ClassKey is equal for like waiters.
var ClassKey = classKeyOf
