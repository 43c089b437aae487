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
	"strings"
	"sync"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/hint"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

var (
	//go:embed web/*.html
	web embed.FS
	//go:embed web/style.css
	commonStyle string
	//go:embed web/timeline.css
	timelineStyle string
	//go:embed web/find.css
	findStyle string
	style     = commonStyle + timelineStyle + findStyle

	templates = sync.OnceValue(func() *template.Template {
		functions := template.FuncMap{
			"style":   func() template.CSS { return template.CSS(style) },
			"status":  describeStatus,
			"int":     spell.Int[int64],
			"percent": func(part float64) percent { return percentOf(part, 1) },
			// These add the next steps that an error or a waiter's reason carries, in the dashboard's words.
			"errorText":  hint.Dashboard.Detail,
			"reasonText": hint.Dashboard.Standing,
		}
		return template.Must(template.New("").Funcs(functions).ParseFS(web, "web/*.html"))
	})

	// contentSecurityPolicy lets a page use its own style sheet and icon, and nothing else.
	// It allows style attributes, because they carry the widths and positions of bars.
	contentSecurityPolicy = sync.OnceValue(func() string {
		sum := sha256.Sum256([]byte(style))
		return strings.Join([]string{
			"default-src 'none'",
			"style-src 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'",
			"style-src-attr 'unsafe-inline'",
			"img-src data:",
			"form-action 'self'",
			"base-uri 'none'",
			"frame-ancestors 'none'",
		}, "; ")
	})
)

// content is the data of the part of a page inside its [layout].
type content interface {
	// template returns the name of the template that draws it.
	template() string
	title() string
}

// problemPage replaces a page that cannot be shown.
type problemPage struct {
	Problem *api.Error
	Home    address
}

func (problemPage) template() string { return "problem" }
func (p problemPage) title() string  { return p.Problem.Title }

func setSecurityHeaders(h http.Header) {
	h.Set("Content-Security-Policy", contentSecurityPolicy())
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "same-origin")
	h.Set("Cache-Control", "no-store")
}

// send renders a page into a buffer and then writes it, so that a failed template never sends half a page.
func send(w http.ResponseWriter, status int, l layout, c content) error {
	var page bytes.Buffer
	err := errors.Join(
		templates().ExecuteTemplate(&page, "top", l),
		templates().ExecuteTemplate(&page, c.template(), c),
		templates().ExecuteTemplate(&page, "bottom", l),
	)
	if err != nil {
		const message = "This page could not be drawn, which is a fault in dibs. The server's log says why."
		http.Error(w, message, http.StatusInternalServerError)
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Length", strconv.Itoa(page.Len()))
	w.WriteHeader(status)
	_, _ = page.WriteTo(w) // This fails only if the visitor has disconnected.
	return nil
}
