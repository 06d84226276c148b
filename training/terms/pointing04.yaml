name: Pointing'04
licence: Free for any use
credit: N. Gourier, D. Hall and J. L. Crowley, 2004
