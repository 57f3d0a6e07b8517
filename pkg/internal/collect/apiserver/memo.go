package apiserver

import "sync"

// Memo computes each key's value once, however many goroutines ask. Its zero value is ready.
type Memo[K comparable, V any] struct{ calls sync.Map }

// Do returns the result of the first compute given for the key.
func (m *Memo[K, V]) Do(key K, compute func() (V, error)) (V, error) {
	call, found := m.calls.Load(key)
	if !found {
		call, _ = m.calls.LoadOrStore(key, sync.OnceValues(compute))
	}
	return call.(func() (V, error))()
}

// Value is Do for a computation that cannot fail.
func (m *Memo[K, V]) Value(key K, compute func() V) V {
	value, _ := m.Do(key, func() (V, error) { return compute(), nil })
	return value
}
