package store

import "errors"

// readAhead runs read on another core while each uses what it has yielded so far.
// It returns once both have stopped.
func readAhead[T any](read func(yield func(T) error) error, each func(T) error) error {
	const chunkSize, chunksAhead = 256, 8
	chunks, stop := make(chan []T, chunksAhead), make(chan struct{})
	var readErr error
	go func() {
		defer close(chunks)
		var chunk []T
		readErr = read(func(item T) error {
			chunk = append(chunk, item)
			if len(chunk) < chunkSize {
				return nil
			}
			select {
			case chunks <- chunk:
				chunk = make([]T, 0, chunkSize)
				return nil
			case <-stop:
				return errors.New("no more is wanted")
			}
		})
		chunks <- chunk
	}()
	defer func() {
		close(stop)
		for range chunks { // The channel is closed once read has returned.
		}
	}()
	for chunk := range chunks {
		for _, item := range chunk {
			if err := each(item); err != nil {
				return err
			}
		}
	}
	return readErr
}
