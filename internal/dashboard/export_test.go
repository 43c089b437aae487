package dashboard

// PageKeys lets a test go through every page and its parameters, also those that are added later.
var PageKeys = pageKeys
