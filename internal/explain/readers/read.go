// Package readers turns files, folders and archives into facts. It tells what a
// file holds by its content.
package readers

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"

	"github.com/rosebed/rosebed/internal/explain/facts"
	"github.com/rosebed/rosebed/internal/fail"
)

// Input says what to read.
type Input struct {
	// Paths are files, folders and archives, or "-" for Stdin.
	Paths []string
	Stdin io.Reader
	Files []File
	// Watch may be nil.
	Watch Watch
}

// Watch is shown each line of text. What it finds there become resources of kind
// Log. An error ends the reading of that file.
type Watch func(file, line string) (found []string, err error)

// File is an input that is held in memory.
type File struct {
	Name string
	Data []byte
}

const accepted = `explain reads provisioning logs (rosebed, the Konflux ROSA task, rosa, openshift-install, Terraform, Prow);
what oc get and oc describe print, as tables, YAML or JSON; OCM's replies;
and folders or archives of these, such as a must-gather`

// Read reads all the input. It fails if a path cannot be opened or nothing at
// all is recognised; any other trouble is listed in Facts.Unread.
func Read(ctx context.Context, in Input) (*facts.Facts, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	r := &reader{ctx: ctx, watch: in.Watch, packer: new(facts.Packer), jobs: make(chan func(*interner), 4*runtime.GOMAXPROCS(0))}
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			var texts interner
			for job := range r.jobs {
				if err := Guard(func() { job(&texts) }); err != nil {
					stop(err)
				}
			}
		})
	}
	var err error
	bug := Guard(func() { err = r.all(in) })
	close(r.jobs)
	workers.Wait()
	if err := cmp.Or(bug, err, context.Cause(ctx)); err != nil {
		return nil, err
	}

	f := assemble(r.sources)
	if f.Used == 0 {
		return nil, refusal(f)
	}
	return f, nil
}

// refusal says why none of the files could be used, and what explain reads.
func refusal(f *facts.Facts) error {
	const mostProblems = 10
	var problems []error
	for _, u := range f.Unread {
		problems = append(problems, fmt.Errorf("%s: %s", u.File, u.Reason))
	}
	for _, n := range f.Foreign {
		problems = append(problems, fmt.Errorf("%s: %s", n.File, n.Text))
	}
	problems = append(problems[:min(len(problems), mostProblems)], errors.New(accepted))
	return fail.Invalid.Wrap(errors.Join(problems...))
}

// Guard turns a panic of work into an error. A failed `up` explains itself on
// its way to the teardown, which no odd file may prevent.
func Guard(work func()) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("a bug in explain: %v\n%s", p, debug.Stack())
		}
	}()
	work()
	return nil
}

// reader walks the input in order and hands the parsing to workers.
type reader struct {
	ctx     context.Context
	watch   Watch
	jobs    chan func(*interner)
	sources []*source
	packer  *facts.Packer
	// argument counts the inputs that have been begun, and files those found within them.
	argument, files int
	// buffers and batches hold memory that is free to be used again.
	buffers []*bufio.Reader
	batches sync.Pool
}

// source is one file, on disk or in an archive.
type source struct {
	name     string
	argument int
	// asked is true of an input itself, and false of what was found in one.
	asked bool
	// isLoose means that it lies right in a folder that was asked for.
	isLoose bool
	// titleLines counts those above its YAML or JSON.
	titleLines int
	// isLog means that a provisioning log starts near the top.
	isLog bool
	// job is set if it is rosebed's JUnit file.
	job *junitJob
	// target is the cluster that the lines being read are about.
	target target
	// parts are in the file's order. Each is filled by one job.
	parts  []*part
	packer *facts.Packer
	err    error
}

// part is what one stretch of a file says.
type part struct {
	facts.Facts
	// suspects are lines that may tell of a fault, if the rest of the input is a cluster's.
	suspects []facts.Unread
	target   target
	packer   *facts.Packer
	err      error
}

// keepEvent packs the event, copying its texts.
func (p *part) keepEvent(id uint64, e *facts.Event) { p.Log = append(p.Log, p.packer.Pack(id, e)) }

func (s *source) part() *part {
	p := &part{target: s.target, packer: s.packer}
	s.parts = append(s.parts, p)
	return p
}

func (r *reader) source(name string, asked bool) *source {
	if asked {
		r.argument++
	}
	s := &source{name: name, argument: r.argument, asked: asked, packer: r.packer}
	r.sources = append(r.sources, s)
	return s
}

func (r *reader) all(in Input) error {
	for _, path := range in.Paths {
		if path == "-" && in.Stdin != nil {
			s := r.source("standard input", true)
			s.err = r.stream(s, in.Stdin, 0)
			continue
		}
		info, err := os.Stat(path)
		if err != nil {
			return fail.Invalid.Wrap(err)
		}
		if s := r.source(path, true); info.IsDir() {
			s.err = r.folder(path)
		} else {
			s.err = r.file(s, info)
		}
	}
	for _, f := range in.Files {
		s := r.source(f.Name, true)
		s.err = r.stream(s, bytes.NewReader(f.Data), 0)
	}
	return nil
}

func (r *reader) folder(root string) error {
	return fs.WalkDir(os.DirFS(root), ".", func(inner string, d fs.DirEntry, err error) error {
		path := filepath.Join(root, inner)
		switch {
		case err != nil:
			r.source(path, false).err = err
			return nil
		case d.IsDir() && inner != "." && passOverFolder(d.Name()):
			return fs.SkipDir
		case d.IsDir() || passOver(inner):
			return r.countFile()
		}
		// A link to a file is followed. One to a folder could lead in a circle.
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			s := r.source(path, false)
			s.isLoose = !strings.Contains(inner, "/")
			s.err = r.file(s, info)
		}
		return r.countFile()
	})
}

// countFile stops a walk that is cancelled or has no end.
func (r *reader) countFile() error {
	if r.files++; r.files > maxFiles {
		return pastLimit("holds more than %d files", maxFiles)
	}
	return r.ctx.Err()
}

func (r *reader) file(s *source, info fs.FileInfo) error {
	if info.Size() > maxFile {
		return errFileSize
	}
	f, err := os.Open(s.name)
	if err != nil {
		return err
	}
	defer f.Close()
	return r.stream(s, f, 0)
}

// buffer wraps in for peeking. Calling release gives the memory to the next file.
func (r *reader) buffer(in io.Reader) (b *bufio.Reader, release func()) {
	if n := len(r.buffers); n > 0 {
		b, r.buffers = r.buffers[n-1], r.buffers[:n-1]
		b.Reset(in)
	} else {
		b = bufio.NewReaderSize(in, headSize)
	}
	return b, func() { r.buffers = append(r.buffers, b) }
}

// batchSize is how much text one job parses.
const batchSize = 128 << 10

// newBatch has room for the object that takes it past batchSize.
func (r *reader) newBatch() []byte {
	if used, ok := r.batches.Get().(*[]byte); ok {
		return (*used)[:0]
	}
	return make([]byte, 0, batchSize+batchSize/8)
}

// reuse takes back a batch, of which nothing may be kept without a copy.
func (r *reader) reuse(batch []byte) { r.batches.Put(&batch) }
