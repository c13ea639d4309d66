name: minari
id: null # downloaded if it is not local
path: null
episodes: null # read only the first so many
steps: null # likewise
extremes: null # true: a reward or an action a million times beyond the others is real
