import expose from './expose.cjs'

let wanted
export const initialize = (data) => void (wanted = data)
export const load = async (url, context, next) => expose(wanted, url, await next(url, context))
