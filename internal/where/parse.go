package where

import (
	"fmt"
	"unicode/utf8"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Error is a mistake in the syntax of a condition.
type Error struct {
	Text string
	// Position counts characters from 1. It is one past the last if something is missing at the end.
	Position int
	// Cause and Fix are sentences.
	Cause, Fix string
	// Corrected is the condition that was probably meant, or "". If it is set, it parses, and Fix shows it.
	Corrected string
}

func (e *Error) Error() string {
	return fmt.Sprintf("The condition %s has an error at character %d. %s %s",
		spell.Quote(e.Text), e.Position, e.Cause, e.Fix)
}

// Parse reads one condition, in time that is linear in its length. Its error is an [*Error].
func Parse(text string) (Condition, error) {
	condition, problem := parse(text)
	if problem == nil {
		return condition, nil
	}
	err := &Error{
		Text:     text,
		Position: utf8.RuneCountInString(text[:problem.at]) + 1,
		Cause:    problem.cause,
		Fix:      problem.fix,
	}
	if corrected, stillWrong := parse(problem.corrected); stillWrong == nil {
		err.Corrected = corrected.String()
		err.Fix = "Write " + spell.Quote(err.Corrected) + "."
	}
	return Condition{}, err
}

// parser reads the tokens of one condition from left to right.
type parser struct {
	text string
	// tokens are those not yet taken. The last, which is endOfText, always stays.
	tokens []token
	// last is the token that was taken last.
	last token
}

func parse(text string) (Condition, *mistake) {
	tokens, problem := tokenize(text)
	if problem != nil {
		return Condition{}, problem
	}
	p := parser{text: text, tokens: tokens}
	condition, problem := p.condition()
	if problem != nil {
		return Condition{}, problem
	}
	if p.peek().kind != endOfText {
		return Condition{}, p.textAfter(condition)
	}
	if condition.TestsName() && (condition.Operator.Orders() || len(condition.Values) == 0) {
		return Condition{}, unsuitedToName(tokens[0])
	}
	return condition, nil
}

func (p *parser) peek() token { return p.tokens[0] }

// peekSecond is the token after the next one.
func (p *parser) peekSecond() token { return p.tokens[min(1, len(p.tokens)-1)] }

func (p *parser) take() token {
	p.last = p.tokens[0]
	if len(p.tokens) > 1 {
		p.tokens = p.tokens[1:]
	}
	return p.last
}

func (p *parser) condition() (Condition, *mistake) {
	if p.peek().isSymbol("!") {
		p.take()
		attribute, problem := p.name()
		return Condition{Attribute: attribute, Operator: Lacks}, problem
	}
	attribute, problem := p.name()
	if problem != nil {
		return Condition{}, problem
	}
	if p.peek().kind == endOfText {
		return Condition{Attribute: attribute, Operator: Has}, nil
	}
	operator, problem := p.operator()
	if problem != nil {
		return Condition{}, problem
	}

	condition := Condition{Attribute: attribute, Operator: operator}
	if operator == In || operator == NotIn {
		condition.Values, problem = p.list()
		return condition, problem
	}
	if p.peek().isSymbol("(") || p.peek().isSymbol("[") {
		return Condition{}, p.listAfterComparison(operator)
	}
	value, problem := p.value()
	condition.Values = []string{value}
	return condition, problem
}

// name reads the name of an attribute, or gives "" for @instance.
func (p *parser) name() (string, *mistake) {
	switch next := p.peek(); {
	case next.kind == reference && next.text == Instance:
		p.take()
		return "", nil
	case next.isText() && next.text != "":
		return p.take().text, nil
	default:
		return "", p.notAName()
	}
}

func (p *parser) operator() (Operator, *mistake) {
	if next := p.peek(); next.kind != quoted {
		switch operator := Operator(next.text); operator {
		case Equal, NotEqual, Less, AtMost, Greater, AtLeast, In, NotIn:
			p.take()
			return operator, nil
		}
	}
	return "", p.notAnOperator()
}

func (p *parser) value() (string, *mistake) {
	if next := p.peek(); !next.isText() || next.text == "" {
		return "", p.notAValue()
	}
	return p.take().text, nil
}

func (p *parser) list() ([]string, *mistake) {
	if !p.peek().isSymbol("(") {
		return nil, p.notAList()
	}
	p.take()
	var values []string
	for {
		value, problem := p.value()
		if problem != nil {
			return nil, problem
		}
		values = append(values, value)
		if p.peek().isSymbol(")") {
			p.take()
			return values, nil
		}
		if !p.peek().isSymbol(",") {
			return nil, p.listNotContinued()
		}
		p.take()
	}
}
