"""The help desk's lines in Spanish. They are model-written."""

from nextact_service.demo import help_desk_lines

PROBLEMS = help_desk_lines.PROBLEMS

OPENINGS = {
    "delivery": (
        "Algo ha salido mal con mi envío.",
        "Escribo por un paquete que pedí.",
        "Hay un problema con lo que me mandaron.",
        "Es por la caja que tenía que llegar esta semana.",
    ),
    "billing": (
        "Hay algo raro en mi factura.",
        "Tengo una queja sobre un pago.",
        "Mi extracto bancario no cuadra.",
        "Me han quitado más dinero del que esperaba.",
    ),
    "account": (
        "Tengo problemas con mi cuenta.",
        "Su página web no me funciona.",
        "Algo le pasa a mi perfil.",
        "Ya no puedo usar la aplicación como antes.",
    ),
}

DETAILS = {
    "lost": (
        "No llegó nunca.",
        "El seguimiento dice entregado, pero aquí no hay nada.",
        "Llevo dos semanas esperando y sigue sin venir.",
    ),
    "damaged": (
        "Llegó hecho pedazos.",
        "Lo entregaron, pero la caja estaba aplastada.",
        "La pantalla estaba rota al desenvolverlo.",
    ),
    "charged twice": (
        "El mismo importe salió dos veces.",
        "Veo dos cargos idénticos el mismo día.",
        "Me han vuelto a cobrar algo que ya había pagado.",
    ),
    "wrong plan": (
        "El importe es del premium, y yo solo quería el básico.",
        "Veo un cargo por un nivel que nunca elegí.",
        "Me han cobrado la tarifa más alta.",
    ),
    "locked out": (
        "Dice demasiados intentos y no me deja entrar.",
        "Siempre rechaza mi contraseña.",
        "Me sale que el acceso está bloqueado.",
    ),
    "old email": (
        "Manda el código a un buzón que ya no tengo.",
        "Mis mensajes van a mi antigua empresa.",
        "La dirección que consta la cerré el año pasado.",
    ),
}

GREETINGS = ("", "", "Hola. ", "Buenas, ", "Buenos días. ", "¿Qué tal? ")
ASIDES = ("", "", "", " Dese prisa.", " Ahora estoy en el trabajo.", " Gracias.", " De verdad.")

ANSWERS = {
    "identified": ("Claro, es el {number}.", "Mi número es {number}.", "{number}, creo."),
    "repeated": ("Ya se lo he dicho.", "Eso ya me lo preguntó.", "¿No acabamos de verlo?"),
    "puzzled": ("No veo qué tiene que ver.", "No se trata de eso.", "Perdón, ¿qué?"),
    "soothed": ("Muy amable.", "Vale, se lo agradezco.", "Gracias, qué detalle.", "Bueno."),
    "failed": ("No ha servido.", "No, no ha cambiado nada.", "Sigue sin arreglarse."),
    "solved": ("Sí, ya veo que está hecho.", "Vale, justo lo que necesitaba.", "Bueno, funcionó."),
}

REPLIES = {
    "ask delivery": (
        "¿Qué pasó cuando debía llegar el paquete?",
        "¿En qué estado está el envío?",
        "Describa lo que hizo el repartidor, por favor.",
    ),
    "ask billing": (
        "¿Qué muestra exactamente el extracto?",
        "¿Qué cargo le parece incorrecto?",
        "Léame las líneas de la factura, por favor.",
    ),
    "ask account": (
        "¿Qué pasa cuando intenta iniciar sesión?",
        "¿Qué mensaje le muestra la web?",
        "Describa qué falla en la aplicación, por favor.",
    ),
    "identify": (
        "¿Cuál es su número de cliente?",
        "Primero necesito su número de referencia.",
        "Confirme el número de su cuenta, por favor.",
    ),
    "fix lost": (
        "He abierto una búsqueda y he reenviado el pedido.",
        "Saldrá un paquete nuevo por correo certificado.",
        "Lo he dado por perdido y lo he mandado otra vez.",
    ),
    "fix damaged": (
        "He pedido una recogida y un cambio.",
        "Le llega una etiqueta de devolución y cambiaremos el artículo.",
        "Recogeremos el roto y lo sustituiremos.",
    ),
    "fix charged twice": (
        "He anulado el segundo pago.",
        "El cargo de más vuelve a su tarjeta.",
        "He cancelado una de las dos operaciones.",
    ),
    "fix wrong plan": (
        "Le he pasado al plan más barato.",
        "Su suscripción vuelve a la tarifa normal.",
        "Le he bajado de nivel y abonado la diferencia.",
    ),
    "fix locked out": (
        "He quitado el bloqueo de su acceso.",
        "Su cuenta está desbloqueada, con una contraseña temporal.",
        "He reiniciado sus intentos de entrada.",
    ),
    "fix old email": (
        "He actualizado su dirección de contacto.",
        "Su cuenta ya usa su correo actual.",
        "He cambiado adónde enviamos sus códigos.",
    ),
    "apologise": (
        "Lo siento muchísimo, debe de ser muy frustrante.",
        "Lo entiendo perfectamente y le pido disculpas.",
        "Gracias por su paciencia, significa mucho para nosotros.",
    ),
    "voucher": (
        "¡Acepte un vale para su próximo pedido!",
        "Me encantaría regalarle un código por las molestias.",
        "¡Aquí tiene un 10 % de descuento en su próxima compra!",
    ),
    "close": (
        "Eso es todo por mi parte. ¡Adiós!",
        "Cierro ya la incidencia. Que tenga un buen día.",
        "Gracias por escribirnos. Hasta pronto.",
    ),
}
