package dashboard

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"errors"
	"html/template"
	"net/http"
	"strconv"
	"sync"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

var (
	//go:embed web/*.html
	web embed.FS
	//go:embed web/style.css
	style string

	templates = sync.OnceValue(func() *template.Template {
		return template.Must(template.New("").Funcs(template.FuncMap{
			"style": func() template.CSS { return template.CSS(style) },
			"int":   spell.Int[int64],
		}).ParseFS(web, "web/*.html"))
	})

	// policy lets a page use its own style and nothing else. Widths and positions are in attributes.
	policy = sync.OnceValue(func() string {
		sum := sha256.Sum256([]byte(style))
		return "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'; style-src-attr 'unsafe-inline'; " +
			"img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
	})
)

// content is what a page has inside its [frame].
type content interface {
	template() string
	title() string
}

// problemPage stands in for a page that cannot be shown.
type problemPage struct {
	Problem *api.Error
	Home    address
}

func (problemPage) template() string { return "problem" }
func (p problemPage) title() string  { return p.Problem.Title }

func protect(h http.Header) {
	h.Set("Content-Security-Policy", policy())
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "same-origin")
	h.Set("Cache-Control", "no-store")
}

// send writes a whole page or none of it. It returns the cause of the page, if that
// is an error, with any failure to render it.
func send(w http.ResponseWriter, status int, f frame, c content, cause error) error {
	var page bytes.Buffer
	t := templates()
	if err := errors.Join(t.ExecuteTemplate(&page, "top", f), t.ExecuteTemplate(&page, c.template(), c), t.ExecuteTemplate(&page, "bottom", f)); err != nil {
		http.Error(w, "This page could not be drawn, which is a fault in dibs. The server's log says why.", http.StatusInternalServerError)
		return errors.Join(err, cause)
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Length", strconv.Itoa(page.Len()))
	w.WriteHeader(status)
	_, _ = page.WriteTo(w) // fails only if the visitor has gone
	return cause
}
