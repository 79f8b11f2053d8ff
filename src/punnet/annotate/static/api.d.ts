// What api.js exports, for the type check. `get` and `post` take only the path of a route that
// exists, and resolve to that route's response model.

import type { paths, Session } from "routes";

type Part<Asked, Declared> = Declared extends `{${string}}` | Asked ? true : false;

type Matches<Asked, Declared> = [Asked, Declared] extends [
  `${infer First}/${infer Rest}`,
  `${infer DeclaredFirst}/${infer DeclaredRest}`,
]
  ? Part<First, DeclaredFirst> extends true
    ? Matches<Rest, DeclaredRest>
    : false
  : Asked | Declared extends Exclude<Asked | Declared, `${string}/${string}`>
    ? Part<Asked, Declared>
    : false;

type Operation<Body> = { responses: { 200: { content: { "application/json": Body } } } };

type Method = "get" | "post";

/** The routes that a path fits, or just the one that it spells out. */
type RoutesOf<Path extends string, M extends Method> = {
  [Route in keyof paths]: paths[Route][M] extends Operation<unknown>
    ? Matches<`/api/${Path}`, Route> extends true
      ? Route
      : never
    : never;
}[`/api/${Path}` extends keyof paths ? `/api/${Path}` : keyof paths];

type Known<Path extends string, M extends Method> = [RoutesOf<Path, M>] extends [never]
  ? "the path of a route"
  : Path;

type Answer<Path extends string, M extends Method> =
  paths[RoutesOf<Path, M>][M] extends Operation<infer Body> ? Promise<Body> : never;

export function get<Path extends string>(
  path: Known<Path, "get">,
  parameters?: object,
): Answer<Path, "get">;
export function post<Path extends string>(
  path: Known<Path, "post">,
  body?: unknown,
  options?: RequestInit,
): Answer<Path, "post">;

export class ServerError extends Error {
  constructor(message?: string, status?: number);
  status: number;
}
export const session: Session;
export const storagePrefix: string;
export function may(role: Session["role"]): boolean;
export function pause(ms: number): Promise<void>;
export function pictureUrl(photo: number, side: number, box?: number[]): string;
export function cropUrl(photo: number, side: number, box: number[], expansion?: number): string;
